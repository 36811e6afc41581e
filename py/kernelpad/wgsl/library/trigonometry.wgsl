// (r, n) with |x| = r + n π/2 modulo 2π, and |r| <= π/4. The mantissa is multiplied in integers
// by the 96 bits of 2/π that matter at its exponent, so no size of x and no driver can spoil it.
fn reduce_by_quarter_turns(x: f32) -> vec2f {
  if abs(x) <= 0.7853982 {
    return vec2f(abs(x), 0.0);
  }
  var digits = array(
    0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
  );
  let start = (magnitude(x) >> 23u) - 120u;
  let i = start / 32u;
  let words = vec4u(digits[i], digits[i + 1u], digits[i + 2u], digits[i + 3u]);
  let window = (words.xyz << vec3u(start % 32u)) | ((words.yzw / 2u) >> vec3u(31u - start % 32u));
  let m = mantissa(x);
  let low = m * window.y + high_word(m, window.z);
  let high = m * window.x + high_word(m, window.y) + u32(low < m * window.y);
  // Two bits count the quarter turns, and the other 62 are a signed fraction of one.
  let fraction = f32(i32((high << 2u) | (low >> 30u))) + f32(low << 2u) * 0x1p-32f;
  return vec2f(settled(fraction) * 3.6572953e-10, f32((high + 0x20000000u) >> 30u));
}

// sin(r + n π/2) for |r| <= π/4.
fn sine_in_quadrant(r: f32, n: u32) -> f32 {
  let z = r * r;
  let sine = r + r * z * (-0.16666655 + z * (0.008332191 + z * -0.00019518619));
  let cosine = 1.0 + z * (-0.5 + z * (0.041666646 + z * (-0.0013887301 + z * 2.4430661e-5)));
  let value = select(sine, cosine, (n & 1u) == 1u);
  return select(value, -value, (n & 2u) == 2u);
}

// The sine or tangent of x, from that of |x|. Below 2^-60 it is x, which arithmetic might flush.
fn mirrored(value: f32, x: f32) -> f32 {
  let odd = bitcast<f32>(bitcast<u32>(value) ^ sign_bit(x));
  return nan_if_f32(select(odd, x, magnitude(x) < 0x21800000u), !isfinite_f32(x));
}

fn sin_f32(x: f32) -> f32 {
  let reduced = reduce_by_quarter_turns(x);
  return mirrored(sine_in_quadrant(reduced.x, u32(reduced.y)), x);
}

fn cos_f32(x: f32) -> f32 {
  let reduced = reduce_by_quarter_turns(x);
  return nan_if_f32(sine_in_quadrant(reduced.x, u32(reduced.y) + 1u), !isfinite_f32(x));
}

fn tan_f32(x: f32) -> f32 {
  let reduced = reduce_by_quarter_turns(x);
  let n = u32(reduced.y);
  return mirrored(sine_in_quadrant(reduced.x, n) / sine_in_quadrant(reduced.x, n + 1u), x);
}

// asin(x) for |x| <= ½.
fn asin_near_zero(x: f32) -> f32 {
  let z = x * x;
  let tail = 0.04547604 + z * (0.024152093 + z * 0.042211797);
  return x + x * z * (0.16666754 + z * (0.07495252 + z * tail));
}

// acos(|x|) for ½ <= |x| <= 1.
fn acos_near_one(x: f32) -> f32 {
  return 2.0 * asin_near_zero(sqrt(0.5 - 0.5 * abs(x)));
}

fn asin_f32(x: f32) -> f32 {
  if magnitude(x) > 0x3f800000u {
    return nan_if_f32(x, true);
  }
  return signed_like(select(asin_near_zero(x), 1.5707964 - acos_near_one(x), abs(x) > 0.5), x);
}

fn acos_f32(x: f32) -> f32 {
  if magnitude(x) > 0x3f800000u {
    return nan_if_f32(x, true);
  }
  if abs(x) <= 0.5 {
    return 1.5707964 - asin_near_zero(x);
  }
  let angle = acos_near_one(x);
  return select(angle, 3.1415927 - angle, x < 0.0);
}

// atan(x) for |x| <= 1.
fn atan_near_zero(x: f32) -> f32 {
  let z = x * x;
  let tail = -0.075519934 + z * (0.043209426 + z * (-0.01636652 + z * 0.0029203598));
  let middle = -0.14211024 + z * (0.10665893 + z * tail);
  return x + x * z * (-0.33333153 + z * (0.19993769 + z * middle));
}

fn atan_f32(x: f32) -> f32 {
  let steep = abs(x) > 1.0;
  let angle = atan_near_zero(select(abs(x), 1.0 / min(abs(x), 1e30), steep));
  return signed_like(select(angle, 1.5707964 - angle, steep), x);
}

fn atan2_f32(y: f32, x: f32) -> f32 {
  let is_steep = magnitude(y) > magnitude(x);
  let small = select(y, x, is_steep);
  let large = select(x, y, is_steep);
  // The exponents are kept out of the division, which would flush at either end of the range.
  let rise = split_f32(small);
  let run = split_f32(large);
  let is_flat = is_zero(small) || (isfinite_f32(small) && !isfinite_f32(large));
  let slope = select(scaled(rise.x / run.x, i32(rise.y - run.y)), 0.0, is_flat);
  var angle = signed_like(atan_near_zero(slope), slope);
  angle = select(angle, 1.5707964 - angle, is_steep);
  angle = select(angle, 3.1415927 - angle, sign_bit(x) != 0u);
  return nan_if_f32(copysign_f32(angle, y), isnan_f32(large));
}
