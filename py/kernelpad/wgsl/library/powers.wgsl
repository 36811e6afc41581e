// WGSL leaves the root of a negative number open.
fn sqrt_f32(x: f32) -> f32 {
  if is_positive_normal(x) {
    return sqrt(x);
  }
  let root = select(x, sqrt(enlarged(x)) * 0x1p-75f, is_tiny(x) && !is_zero(x));
  return nan_if_f32(root, bitcast<u32>(x) > 0x80000000u);
}

fn rsqrt_f32(x: f32) -> f32 {
  if is_positive_normal(x) {
    return inverseSqrt(x);
  }
  let bits = bitcast<u32>(x);
  let root = bitcast<u32>(inverseSqrt(enlarged(x)) * 0x1p75f);
  // Zero and infinity change places.
  let special = select(0x7fc00000u, bits ^ 0x7f800000u, is_zero(x) || bits == 0x7f800000u);
  return veiled(select(special, root, bits - 1u < 0x007fffffu), x);
}

// A rough root, then one step of Newton's method.
fn cbrt_f32(x: f32) -> f32 {
  let size = enlarged(x);
  let rough = exp2(log2(size) / 3.0);
  let root = settled(rough + settled(size / (rough * rough) - rough) / 3.0);
  let has_root = magnitude(x) - 1u < 0x7f7fffffu;
  return select(x, copysign_f32(root * select(1.0, 0x1p-50f, is_tiny(x)), x), has_root);
}

fn repeated_squaring(base: f32, power: u32) -> f32 {
  var result = 1.0;
  var square = base;
  for (var n = power; n != 0u; n >>= 1u) {
    result = select(result, result * square, (n & 1u) == 1u);
    square *= square;
  }
  return result;
}

// As LLVM does it, unless that leaves the normal numbers.
fn fpowi_f32(base: f32, power: i32) -> f32 {
  let product = repeated_squaring(base, u32(absi_i32(power)));
  let result = select(product, 1.0 / product, power < 0);
  if isnan_f32(base) || (isnormal_f32(product) && isnormal_f32(result)) {
    return result;
  }
  return signed_pow(base, f32(power), (power & 1) == 1);
}

// log2 |x| as a 12-bit head and a remainder, good to 2^-28 together, for x other than zero.
fn long_log2(x: f32) -> vec2f {
  let reduced = reduce_by_two(x);
  let f = reduced.x;
  let s = f / (2.0 + f);
  let s_head = head(s);
  let residue = settled(settled(f - 2.0 * s_head) - s_head * head(f)) - s_head * (f - head(f));
  let s_rest = residue / (2.0 + f);
  let excess = s * atanh_excess(s_head + s_rest);
  // Times 2 / ln 2, which also comes in two parts.
  let high = settled(s_head * 2.884765625);
  let low = settled(s_head * 0.0006244568 + (s_rest + excess) * 2.88539);
  let top = head(reduced.y + high + low);
  return vec2f(top, settled(settled(reduced.y - top) + high) + low);
}

// |x|^y, with the sign of x if y is odd. Neither is NaN, and y is not 0.
fn signed_pow(x: f32, y: f32, is_odd: bool) -> f32 {
  let logarithm = long_log2(x);
  let high = head(y) * logarithm.x;
  let low = settled(settled(y - head(y)) * logarithm.x + y * logarithm.y);
  let is_extreme = is_zero(x) || !isfinite_f32(x) || abs(y) > 1e10 || abs(high) > 200.0;
  let limit = select(0u, 0x7f800000u, (magnitude(x) > 0x3f800000u) == (sign_bit(y) == 0u));
  let size = select(bitcast<u32>(exp2_of_sum(clamp(high, -200.0, 200.0), low)), limit, is_extreme);
  let sign = select(0u, sign_bit(x), is_odd);
  return veiled(select(size, 0x3f800000u, magnitude(x) == 0x3f800000u) | sign, high);
}

// WGSL's pow() takes no negative base and misses even 10².
fn powf_f32(x: f32, power: f32) -> f32 {
  // Every subnormal power acts as a small normal one does.
  let lift = select(0u, 0x10000000u, is_tiny(power) && !is_zero(power));
  let y = bitcast<f32>(bitcast<u32>(power) | lift);
  if isnan_f32(x) || isnan_f32(y) {
    let is_one = is_zero(y) || bitcast<u32>(x) == 0x3f800000u;
    return veiled(select(0x7fc00000u, 0x3f800000u, is_one), x + y);
  }
  let whole = y == trunc(y);
  // Multiplying is quick for small powers, and exact for the integers that f32 can hold.
  if whole && y >= 0.0 && y <= select(4.0, 15.0, x == trunc(x)) {
    let product = repeated_squaring(x, u32(y));
    if !is_tiny(product) || is_zero(x) {
      return product;
    }
  }
  let is_complex = !whole && bitcast<u32>(x) - 0x80000001u < 0x7f7fffffu;
  return nan_if_f32(signed_pow(x, y, whole && 0.5 * y != trunc(0.5 * y)), is_complex);
}
