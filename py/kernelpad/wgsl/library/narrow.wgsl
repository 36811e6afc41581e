// An i8 or i16 is a sign-extended i32. An f16 or bf16 is the f32 of the same value.

fn trunci_i32_i8(a: i32) -> i32 {
  return i32(u32(a) << 24u) >> 24u;
}

fn trunci_i32_i16(a: i32) -> i32 {
  return i32(u32(a) << 16u) >> 16u;
}

// The bits of a NaN's magnitude that fit the mask, which must not leave infinity.
fn shortened_nan(x: f32, mask: u32) -> u32 {
  let kept = magnitude(x) & mask;
  return select(kept, 0x7fc00000u, kept == 0x7f800000u);
}

// To nearest even. WGSL's quantizeToF16() may truncate, and may flush subnormals.
fn truncf_f32_f16(x: f32) -> f32 {
  let size = magnitude(x);
  let dropped = u32(clamp(126 - i32(size >> 23u), 13, 23));
  let below_half = (1u << (dropped - 1u)) - 1u;
  var bits = ((size + below_half + ((mantissa(x) >> dropped) & 1u)) >> dropped) << dropped;
  bits = select(bits, select(0u, 0x33800000u, size > 0x33000000u), size < 0x33800000u);
  bits = select(bits, 0x7f800000u, bits >= 0x47800000u);
  return bitcast<f32>(select(bits, shortened_nan(x, 0x7fffe000u), isnan_f32(x)) | sign_bit(x));
}

fn truncf_f32_bf16(x: f32) -> f32 {
  let bits = (magnitude(x) + 0x7fffu + ((magnitude(x) >> 16u) & 1u)) & 0xffff0000u;
  return bitcast<f32>(select(bits, shortened_nan(x, 0x7fff0000u), isnan_f32(x)) | sign_bit(x));
}

fn bitcast_f16_i16(x: f32) -> i32 {
  let size = magnitude(x);
  let normal = select(size, size - 0x38000000u, isfinite_f32(x)) >> 13u;
  let bits = select(normal & 0x7fffu, u32(abs(x) * 0x1p24f), size < 0x38800000u);
  return i32(bits) | (i32(sign_bit(x)) >> 16u);
}

fn bitcast_i16_f16(a: i32) -> f32 {
  let size = u32(a) & 0x7fffu;
  let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  let bits = select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x0400u);
  return bitcast<f32>(bits | (u32(a) & 0x80000000u));
}

fn bitcast_bf16_i16(x: f32) -> i32 {
  return bitcast<i32>(x) >> 16u;
}

fn bitcast_i16_bf16(a: i32) -> f32 {
  return bitcast<f32>(u32(a) << 16u);
}

// Rounding twice is harmless for a quotient or a root, if the first rounding is correct.
fn divf_f16(a: f32, b: f32) -> f32 {
  return truncf_f32_f16(strict_divf_f32(a, b));
}

fn divf_bf16(a: f32, b: f32) -> f32 {
  return truncf_f32_bf16(strict_divf_f32(a, b));
}

fn sqrt_f16(x: f32) -> f32 {
  return truncf_f32_f16(strict_sqrt_f32(x));
}

fn sqrt_bf16(x: f32) -> f32 {
  return truncf_f32_bf16(strict_sqrt_f32(x));
}

fn fma_f16(a: f32, b: f32, c: f32) -> f32 {
  return truncf_f32_f16(odd_fma_f32(a, b, c));
}

fn fma_bf16(a: f32, b: f32, c: f32) -> f32 {
  return truncf_f32_bf16(odd_fma_f32(a, b, c));
}
