// WGSL has no literal for infinity or NaN.
fn from_bits(bits: u32) -> f32 {
  return bitcast<f32>(bits);
}

fn infinity() -> f32 {
  return from_bits(0x7f800000u);
}

fn not_a_number() -> f32 {
  return from_bits(0x7fc00000u);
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

fn isinf_f32(x: f32) -> bool {
  return magnitude(x) == 0x7f800000u;
}

fn isfinite_f32(x: f32) -> bool {
  return magnitude(x) < 0x7f800000u;
}

fn isnormal_f32(x: f32) -> bool {
  return magnitude(x) >= 0x00800000u && isfinite_f32(x);
}

// Subnormals count as zero.
fn is_zero(x: f32) -> bool {
  return magnitude(x) < 0x00800000u;
}

fn copysign_f32(x: f32, donor: f32) -> f32 {
  return bitcast<f32>(magnitude(x) | sign_bit(donor));
}

// x * ±0, which drivers fold to 0 whatever x is.
fn times_zero(x: f32, zero_sign: u32) -> f32 {
  return bitcast<f32>(select(0x7fc00000u, sign_bit(x) ^ zero_sign, isfinite_f32(x)));
}

// x / ±0, which drivers fold to anything they like.
fn over_zero(x: f32, zero_sign: u32) -> f32 {
  let infinite = 0x7f800000u | (sign_bit(x) ^ zero_sign);
  return bitcast<f32>(select(infinite, 0x7fc00000u, magnitude(x) == 0u || isnan_f32(x)));
}

// ±0 / x, which drivers fold to 0 whatever x is.
fn zero_over(x: f32, zero_sign: u32) -> f32 {
  let zero = sign_bit(x) ^ zero_sign;
  return bitcast<f32>(select(zero, 0x7fc00000u, magnitude(x) == 0u || isnan_f32(x)));
}

// x + 0, which drivers fold to x even when x is -0.
fn plus_zero(x: f32) -> f32 {
  return select(x, 0.0, bitcast<u32>(x) == 0x80000000u);
}

// x - x, which drivers fold to 0 whatever x is.
fn minus_itself(x: f32) -> f32 {
  return bitcast<f32>(select(0x7fc00000u, 0u, isfinite_f32(x)));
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

// Ties go away from zero; WGSL's round() sends them to even.
fn round_f32(x: f32) -> f32 {
  let whole = trunc(abs(x));
  let rounded = whole + f32(abs(x) - whole >= 0.5);
  return select(x, copysign_f32(rounded, x), magnitude(x) < 0x4b000000u);
}

// x * 2^n for a normal x > 0, with an overflow and an underflow that ldexp() does not promise.
fn scaled(x: f32, n: i32) -> f32 {
  let exponent = (bitcast<i32>(x) >> 23u) + n;
  let bits = select(bitcast<i32>(x) + n * 0x00800000, 0x7f800000, exponent > 254);
  return bitcast<f32>(select(bits, 0i, exponent < 1));
}

// The 24-bit integer m in |x| = m * 2^(biased exponent - 150).
fn mantissa(x: f32) -> u32 {
  return (magnitude(x) & 0x007fffffu) | 0x00800000u;
}

// Exact: long division of the mantissas, eight bits a step.
fn remf_f32(a: f32, b: f32) -> f32 {
  if !isfinite_f32(a) || isnan_f32(b) || is_zero(b) {
    return not_a_number();
  }
  if magnitude(a) < magnitude(b) {
    return a;
  }
  let exponent = i32(magnitude(b) >> 23u);
  var rest = mantissa(a);
  for (var gap = i32(magnitude(a) >> 23u) - exponent; gap >= 0; gap -= 8) {
    rest = (rest << u32(min(gap, 8))) % mantissa(b);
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
  return select(not_a_number(), 1.0, isfinite_f32(x) && !is_zero(x));
}
