// Places values on the plot's scale.

struct Survey {
  inverted_low: u32,
  high: u32,
  specials: u32,
}

@group(0) @binding(2) var<storage> survey: Survey;

fn exponent_of(bits: u32) -> u32 {
  return max(extractBits(bits, 23, 8), 1);
}

// A value in units that suit the range, so that no difference overflows, vanishes or is rounded
// away. For integers `anchor` is the key to count from, and for floats the exponent to scale by.
fn measure(bits: u32, anchor: u32) -> f32 {
  if plot.is_integer != 0 {
    let key = to_key(bits);
    return select(-f32(anchor - key), f32(key - anchor), key >= anchor);
  }
  let mantissa = f32(extractBits(bits, 0, 23) | select(0u, 0x800000u, (bits & INFINITY) != 0));
  let size = ldexp(mantissa, clamp(i32(exponent_of(bits)) - i32(anchor), -64, 64));
  return select(size, -size, bits >= SIGN);
}

// Of a finite value: from 0 at the low end of the range to 1 at the high end; far outside, -1 or 2.
fn level(bits: u32) -> f32 {
  var anchor = plot.anchor;
  var range = plot.range;
  if plot.is_auto != 0 {
    let low = from_key(~survey.inverted_low);
    let high = from_key(survey.high);
    anchor = select(max(exponent_of(low), exponent_of(high)), to_key(low), plot.is_integer != 0);
    range = vec2f(measure(low, anchor), measure(high, anchor));
  }
  let above = measure(bits, anchor) - range.x;
  if range.x == range.y {
    return 0.5 + 1.5 * sign(above);
  }
  return clamp(above / (range.y - range.x), -1.0, 2.0);
}
