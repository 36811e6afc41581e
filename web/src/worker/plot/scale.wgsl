// Places values on the plot's scale.

struct Survey {
  inverted_low: u32,
  high: u32,
}

@group(0) @binding(2) var<storage> survey: Survey;

// From 0 at the low end of the range to 1 at the high end; far outside it, -1 or 2. Not for NaN.
fn level(bits: u32) -> f32 {
  if !is_finite(bits) {
    return select(2.0, -1.0, bits >= SIGN);
  }
  var range = plot.range;
  if plot.is_auto != 0 {
    range = vec2f(from_key(~survey.inverted_low), from_key(survey.high));
  }
  let value = bitcast<f32>(bits);
  if range.x == range.y {
    return 0.5 + 1.5 * sign(value - range.x);
  }
  // A simulation that blows up passes through ranges wider than the largest f32.
  let shrink = select(1.0, 0x1p-32, max(abs(range.x), abs(range.y)) > 0x1p64);
  let ends = range * shrink;
  return clamp((value * shrink - ends.x) / (ends.y - ends.x), -1.0, 2.0);
}
