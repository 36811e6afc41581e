// WGSL has no literal for infinity or NaN.
fn from_bits(bits: u32) -> f32 {
  return bitcast<f32>(bits);
}

// Under fast math a compiler may delete any path that it knows to give NaN or infinity. So their
// bits are mixed with a zero that it cannot see: 4 divides n⁴ - n², whatever `unknown` is.
fn veiled(bits: u32, unknown: f32) -> f32 {
  let n = bitcast<u32>(unknown) >> 23u;
  let square = n * n;
  return bitcast<f32>(bits ^ ((square * square - square) << 30u));
}

fn nan_if_f32(x: f32, condition: bool) -> f32 {
  return veiled(select(bitcast<u32>(x), 0x7fc00000u, condition), x);
}

// The bits of |x|. A driver may assume that floats are finite, but it cannot argue with bits.
fn magnitude(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x7fffffffu;
}

fn sign_bit(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x80000000u;
}

fn isnan_f32(x: f32) -> bool {
  return magnitude(x) > 0x7f800000u;
}

// An optimizer would turn `magnitude(x) == size` into a comparison of floats, and then fold that.
fn has_magnitude(x: f32, size: u32) -> bool {
  return min(bitcast<u32>(x), bitcast<u32>(x) + 0x80000000u) == size;
}

fn isinf_f32(x: f32) -> bool {
  return has_magnitude(x, 0x7f800000u);
}

fn isfinite_f32(x: f32) -> bool {
  return magnitude(x) < 0x7f800000u;
}

fn isnormal_f32(x: f32) -> bool {
  return magnitude(x) >= 0x00800000u && isfinite_f32(x);
}

fn is_zero(x: f32) -> bool {
  return has_magnitude(x, 0u);
}

// Zero or subnormal: a GPU's float instructions may take one for the other.
fn is_tiny(x: f32) -> bool {
  return magnitude(x) < 0x00800000u;
}

fn is_positive_normal(x: f32) -> bool {
  return bitcast<u32>(x) - 0x00800000u < 0x7f000000u;
}

// |x|, times 2^150 if it is tiny.
fn enlarged(x: f32) -> f32 {
  return select(abs(x), f32(magnitude(x) << 1u), is_tiny(x));
}

// The power of two that undoes `enlarged`.
fn shrinkage(x: f32) -> i32 {
  return select(0i, -150i, is_tiny(x));
}

// (m, n) with |x| = m * 2^n and m between √½ and √2, for x other than zero.
fn split_f32(x: f32) -> vec2f {
  let bits = bitcast<u32>(enlarged(x));
  let n = i32(bits - 0x3f3504f3u) >> 23u;
  return vec2f(bitcast<f32>(bits - (u32(n) << 23u)), f32(n + shrinkage(x)));
}

// WGSL's own may flush a subnormal.
fn negf_f32(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) ^ 0x80000000u);
}

fn absf_f32(x: f32) -> f32 {
  return bitcast<f32>(magnitude(x));
}

fn copysign_f32(x: f32, donor: f32) -> f32 {
  return bitcast<f32>(magnitude(x) | sign_bit(donor));
}

// For a function that has the sign of x and a slope of 1 at zero: `size` with that sign, or x
// itself if it is NaN or below 2^-60, where the arithmetic for `size` may have flushed it.
fn signed_like(size: f32, x: f32) -> f32 {
  return select(x, copysign_f32(size, x), magnitude(x) - 0x21800000u <= 0x5e000000u);
}

// A GPU multiplies by the reciprocal, which it flushes to zero for a divisor above 2^126. Both
// sides are then quartered: `a` in its bits, or the driver could move the ¼ to the reciprocal.
fn divide_f32(a: f32, b: f32) -> f32 {
  let is_huge = abs(b) > 0x1p126f;
  let has_room = magnitude(a) - 0x02000000u < 0x7d800000u;
  let quartered = bitcast<f32>(bitcast<u32>(a) - 0x01000000u);
  return select(a, quartered, is_huge & has_room) / select(b, 0.25 * b, is_huge);
}

fn divide_vec4f(a: vec4f, b: vec4f) -> vec4f {
  return vec4f(
    divide_f32(a.x, b.x), divide_f32(a.y, b.y), divide_f32(a.z, b.z), divide_f32(a.w, b.w),
  );
}

// x * ±0, which drivers fold to 0 whatever x is.
fn times_zero(x: f32, zero_sign: u32) -> f32 {
  return veiled(select(0x7fc00000u, sign_bit(x) ^ zero_sign, isfinite_f32(x)), x);
}

// x / ±0, which drivers fold to anything they like.
fn over_zero(x: f32, zero_sign: u32) -> f32 {
  let infinite = 0x7f800000u | (sign_bit(x) ^ zero_sign);
  return veiled(select(infinite, 0x7fc00000u, is_zero(x) || isnan_f32(x)), x);
}

// ±0 / x, which drivers fold to 0 whatever x is.
fn zero_over(x: f32, zero_sign: u32) -> f32 {
  let zero = sign_bit(x) ^ zero_sign;
  return veiled(select(zero, 0x7fc00000u, is_zero(x) || isnan_f32(x)), x);
}

// x + 0, which drivers fold to x even when x is -0.
fn plus_zero(x: f32) -> f32 {
  return select(x, 0.0, bitcast<u32>(x) == 0x80000000u);
}

// x - x, which drivers fold to 0 whatever x is.
fn minus_itself(x: f32) -> f32 {
  return veiled(select(0x7fc00000u, 0u, isfinite_f32(x)), x);
}

// An integer that sorts as x does, with -0 below +0.
fn ordinal(x: f32) -> i32 {
  return i32(magnitude(x)) ^ (bitcast<i32>(x) >> 31u);
}

fn maximumf_f32(a: f32, b: f32) -> f32 {
  return select(b, a, isnan_f32(a) || (!isnan_f32(b) && ordinal(a) > ordinal(b)));
}

fn minimumf_f32(a: f32, b: f32) -> f32 {
  return select(b, a, isnan_f32(a) || (!isnan_f32(b) && ordinal(a) < ordinal(b)));
}

fn maxnumf_f32(a: f32, b: f32) -> f32 {
  return select(b, a, isnan_f32(b) || (!isnan_f32(a) && ordinal(a) > ordinal(b)));
}

fn minnumf_f32(a: f32, b: f32) -> f32 {
  return select(b, a, isnan_f32(b) || (!isnan_f32(a) && ordinal(a) < ordinal(b)));
}

fn clampf_f32(x: f32, low: f32, high: f32) -> f32 {
  return maximumf_f32(minimumf_f32(x, high), low);
}

// WGSL's own floor() and ceil() may take a subnormal for zero.
fn floor_f32(x: f32) -> f32 {
  return select(floor(x), -1.0, bitcast<u32>(x) - 0x80000001u < 0x007fffffu);
}

fn ceil_f32(x: f32) -> f32 {
  return select(ceil(x), 1.0, bitcast<u32>(x) - 1u < 0x007fffffu);
}

// Ties go away from zero; WGSL's round() sends them to even.
fn round_f32(x: f32) -> f32 {
  let whole = trunc(abs(x));
  let rounded = whole + f32(abs(x) - whole >= 0.5);
  return select(x, copysign_f32(rounded, x), magnitude(x) < 0x4b000000u);
}

// x * 2^n for a normal x > 0, with an overflow and subnormals that ldexp() does not promise.
fn scaled(x: f32, n: i32) -> f32 {
  let exponent = i32(bitcast<u32>(x) >> 23u) + n;
  let field = u32(clamp(select(exponent, exponent + 149, exponent < 1), 1, 255));
  let bits = min((field << 23u) | (bitcast<u32>(x) & 0x007fffffu), 0x7f800000u);
  // A subnormal's bits count units of 2^-149, and adding 2^23 rounds to a whole number of them.
  let units = bitcast<u32>(bitcast<f32>(bits) + 0x1p23f) & 0x00ffffffu;
  return bitcast<f32>(select(bits, units, exponent < 1));
}

// The 24-bit integer m in |x| = m * 2^(biased exponent - 150).
fn mantissa(x: f32) -> u32 {
  return (magnitude(x) & 0x007fffffu) | 0x00800000u;
}

// Exact: long division of the mantissas, eight bits a step.
fn remf_f32(a: f32, b: f32) -> f32 {
  let is_invalid = !isfinite_f32(a) || isnan_f32(b) || is_zero(b);
  if is_invalid || magnitude(a) < magnitude(b) {
    return nan_if_f32(a, is_invalid);
  }
  let exponent = i32(magnitude(enlarged(b)) >> 23u) + shrinkage(b);
  var rest = mantissa(enlarged(a));
  for (var gap = i32(magnitude(enlarged(a)) >> 23u) + shrinkage(a) - exponent; gap >= 0; gap -= 8) {
    rest = (rest << u32(min(gap, 8))) % mantissa(enlarged(b));
  }
  return copysign_f32(select(scaled(f32(rest), exponent - 150), 0.0, rest == 0u), a);
}

// Changes no x below 1e30, but keeps the driver from reassociating across it.
fn settled(x: f32) -> f32 {
  return min(x, 1e30);
}

// The leading 12 bits of x: the product of two such numbers is exact.
fn head(x: f32) -> f32 {
  return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u);
}

// x / x, which a driver would take to be 1.
fn over_itself(x: f32) -> f32 {
  return veiled(select(0x7fc00000u, 0x3f800000u, isfinite_f32(x) && !is_zero(x)), x);
}
