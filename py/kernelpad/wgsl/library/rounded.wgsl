// Correctly rounded f32 division, root and fma, where WGSL allows a driver an error.

fn is_invalid_quotient(a: f32, b: f32) -> bool {
  let has_nan = isnan_f32(a) | isnan_f32(b);
  return has_nan | (is_zero(a) & is_zero(b)) | (isinf_f32(a) & isinf_f32(b));
}

fn strict_divf_f32(a: f32, b: f32) -> f32 {
  let divisor = unpack_f32(b);
  // Zero keeps its tiny exponent, so the quotient overflows.
  let nonzero = Wide(divisor.negative, divisor.exponent, divisor.digits | vec2u(0u, 0x80000000u));
  return nan_if_f32(pack_f32(wide_div(unpack_f32(a), nonzero)), is_invalid_quotient(a, b));
}

fn strict_sqrt_f32(x: f32) -> f32 {
  let is_invalid = isnan_f32(x) | (bitcast<u32>(x) > 0x80000000u);
  return nan_if_f32(pack_f32(wide_sqrt(unpack_f32(x))), is_invalid);
}

fn is_invalid_fma(a: f32, b: f32, c: f32) -> bool {
  let has_nan = isnan_f32(a) | isnan_f32(b) | isnan_f32(c);
  let cancels = isinf_f32(c) & ((sign_bit(a) ^ sign_bit(b)) != sign_bit(c));
  let has_zero = is_zero(a) | is_zero(b);
  return has_nan | ((isinf_f32(a) | isinf_f32(b)) & (has_zero | cancels));
}

// The product has 48 bits, so it is exact.
fn unrounded_fma(a: f32, b: f32, c: f32) -> Wide {
  return wide_add(wide_mul(unpack_f32(a), unpack_f32(b)), unpack_f32(c));
}

fn strict_fma_f32(a: f32, b: f32, c: f32) -> f32 {
  return nan_if_f32(pack_f32(unrounded_fma(a, b, c)), is_invalid_fma(a, b, c));
}

fn odd_fma_f32(a: f32, b: f32, c: f32) -> f32 {
  return nan_if_f32(pack_odd_f32(unrounded_fma(a, b, c)), is_invalid_fma(a, b, c));
}
