// Conversions to and from the 64-bit types. A helper is named for its op, source and target.

// NaN comes out as large as infinity.
fn unpack_f32(x: f32) -> Wide {
  let field = magnitude(x) >> 23u;
  let exponent = select(0x100000, i32(max(field, 1u)) - 119, isfinite_f32(x));
  let digits = select(mantissa(x), magnitude(x), field == 0u);
  return wide_normalized(sign_bit(x) != 0u, exponent, vec2u(0u, digits));
}

// The bits of the f32 next to a on the side of zero, and the 8 bits after them, the last sticky.
fn cut_to_f32(a: Wide) -> vec2u {
  let field = a.exponent + 126;
  let digits = shift_right_sticky(a.digits, u32(max(-field, 0)));
  let bits = (u32(max(field, 0)) << 23u) + (digits.y >> 8u);
  let rest = (digits.y & 0xffu) | u32(digits.x != 0u);
  let cut = select(vec2u(bits, rest), vec2u(0x7f7fffffu, 0xffu), field > 253);
  return vec2u(cut.x | (u32(a.negative) << 31u), cut.y);
}

fn pack_f32(a: Wide) -> f32 {
  let cut = cut_to_f32(a);
  return bitcast<f32>(cut.x + u32(cut.y + (cut.x & 1u) > 0x80u));
}

// Rounds to odd, after which rounding again to f16 or bf16 does no harm.
fn pack_odd_f32(a: Wide) -> f32 {
  let cut = cut_to_f32(a);
  return bitcast<f32>(cut.x | u32(cut.y != 0u));
}

fn extf_f32_f64(x: f32) -> vec2u {
  let a = unpack_f32(x);
  return nan_if(assemble_f64(a.negative, u32(max(a.exponent + 1022, 0)), a.digits), isnan_f32(x));
}

fn truncf_f64_f32(x: vec2u) -> f32 {
  return nan_if_f32(pack_f32(unpack_f64(x)), isnan_f64(x));
}

fn truncf_f64_f16(x: vec2u) -> f32 {
  return truncf_f32_f16(nan_if_f32(pack_odd_f32(unpack_f64(x)), isnan_f64(x)));
}

fn truncf_f64_bf16(x: vec2u) -> f32 {
  return truncf_f32_bf16(nan_if_f32(pack_odd_f32(unpack_f64(x)), isnan_f64(x)));
}

fn sitofp_i64_f64(a: vec2u) -> vec2u {
  return pack_f64(wide_of_fixed(a, 0));
}

fn uitofp_i64_f64(a: vec2u) -> vec2u {
  return pack_f64(wide_of_unsigned(a));
}

fn sitofp_i64_f32(a: vec2u) -> f32 {
  return pack_f32(wide_of_fixed(a, 0));
}

fn uitofp_i64_f32(a: vec2u) -> f32 {
  return pack_f32(wide_of_unsigned(a));
}

fn sitofp_i64_bf16(a: vec2u) -> f32 {
  return truncf_f32_bf16(pack_odd_f32(wide_of_fixed(a, 0)));
}

fn uitofp_i64_bf16(a: vec2u) -> f32 {
  return truncf_f32_bf16(pack_odd_f32(wide_of_unsigned(a)));
}

// Modulo 2^64, so it serves fptoui too.
fn fptosi_f64_i64(x: vec2u) -> vec2u {
  return wide_to_fixed(unpack_f64(x), 0);
}

fn fptosi_f32_i64(x: f32) -> vec2u {
  return wide_to_fixed(unpack_f32(x), 0);
}
