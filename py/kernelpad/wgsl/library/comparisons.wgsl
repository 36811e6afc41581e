// A driver may assume that no float is NaN, so comparisons test the bits as well.
fn is_ordered(a: f32, b: f32) -> bool {
  return !isnan_f32(a) && !isnan_f32(b);
}

fn is_equal(a: f32, b: f32) -> bool {
  return a == b && is_ordered(a, b);
}

fn is_unequal(a: f32, b: f32) -> bool {
  return a != b && is_ordered(a, b);
}

fn is_less(a: f32, b: f32) -> bool {
  return a < b && is_ordered(a, b);
}

fn is_at_most(a: f32, b: f32) -> bool {
  return a <= b && is_ordered(a, b);
}

fn is_greater(a: f32, b: f32) -> bool {
  return a > b && is_ordered(a, b);
}

fn is_at_least(a: f32, b: f32) -> bool {
  return a >= b && is_ordered(a, b);
}
