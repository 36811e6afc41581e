// A driver may assume that no float is NaN, and flush subnormals, so these compare bits.

// An integer that sorts as x does, with -0 equal to +0.
fn rank_f32(x: f32) -> i32 {
  return i32(select(magnitude(x), 0u - magnitude(x), sign_bit(x) != 0u));
}

fn is_ordered(a: f32, b: f32) -> bool {
  return !isnan_f32(a) && !isnan_f32(b);
}

fn is_equal(a: f32, b: f32) -> bool {
  return rank_f32(a) == rank_f32(b) && is_ordered(a, b);
}

fn is_unequal(a: f32, b: f32) -> bool {
  return rank_f32(a) != rank_f32(b) && is_ordered(a, b);
}

fn is_less(a: f32, b: f32) -> bool {
  return rank_f32(a) < rank_f32(b) && is_ordered(a, b);
}

fn is_at_most(a: f32, b: f32) -> bool {
  return rank_f32(a) <= rank_f32(b) && is_ordered(a, b);
}

fn is_greater(a: f32, b: f32) -> bool {
  return rank_f32(a) > rank_f32(b) && is_ordered(a, b);
}

fn is_at_least(a: f32, b: f32) -> bool {
  return rank_f32(a) >= rank_f32(b) && is_ordered(a, b);
}
