// (f, n) with |x| = (1 + f) * 2^n and 1 + f between √½ and √2, for x other than zero.
fn reduce_by_two(x: f32) -> vec2f {
  let parts = split_f32(x);
  return vec2f(settled(parts.x - 1.0), parts.y);
}

// atanh(s) / s - 1 for |s| <= 0.172.
fn atanh_excess(s: f32) -> f32 {
  let z = s * s;
  return z * (0.33333388 + z * (0.19988777 + z * 0.14936069));
}

// ln(1 + f) = 2 atanh(s), for 1 + f between √½ and √2.
fn log1p_near_zero(f: f32) -> f32 {
  let s = f / (2.0 + f);
  return f - settled(s * (f - 2.0 * atanh_excess(s)));
}

// `value` where x has a finite logarithm, and C's answer elsewhere.
fn checked_log(value: f32, x: f32) -> f32 {
  let bits = bitcast<u32>(x);
  let special = select(select(bits, 0x7fc00000u, bits > 0x80000000u), 0xff800000u, is_zero(x));
  return veiled(select(special, bitcast<u32>(value), bits - 1u < 0x7f7fffffu), x);
}

// WGSL's log() bounds only its absolute error near 1.
fn log_f32(x: f32) -> f32 {
  let reduced = reduce_by_two(x);
  return checked_log(reduced.y * 0.6931472 + log1p_near_zero(reduced.x), x);
}

fn log2_f32(x: f32) -> f32 {
  let reduced = reduce_by_two(x);
  return checked_log(reduced.y + log1p_near_zero(reduced.x) * 1.442695, x);
}

// log10(2) comes in two parts, so that powers of ten give whole numbers.
fn log10_f32(x: f32) -> f32 {
  let reduced = reduce_by_two(x);
  let low = settled(reduced.y * 4.605039e-6 + log1p_near_zero(reduced.x) * 0.4342945);
  return checked_log(reduced.y * 0.301025390625 + low, x);
}

fn log1p_f32(x: f32) -> f32 {
  if !isfinite_f32(x) || x <= -1.0 || x > 1e7 {
    return log_f32(1.0 + x);
  }
  let sum = settled(1.0 + x);
  let lost = x - settled(sum - 1.0);
  return signed_like(select(log_f32(sum) + lost / sum, x, sum == 1.0), x);
}

fn asinh_f32(x: f32) -> f32 {
  let a = abs(x);
  if isnan_f32(x) || a > 4096.0 {
    return copysign_f32(log_f32(a) + 0.6931472, x);
  }
  return signed_like(log1p_f32(a + a * a / (1.0 + sqrt(1.0 + a * a))), x);
}

fn acosh_f32(x: f32) -> f32 {
  if isnan_f32(x) || x < 1.0 {
    return nan_if_f32(x, true);
  }
  if x > 4096.0 {
    return log_f32(x) + 0.6931472;
  }
  let t = settled(x - 1.0);
  return log1p_f32(t + sqrt(t * (t + 2.0)));
}

fn atanh_f32(x: f32) -> f32 {
  if magnitude(x) >= 0x3f800000u {
    return nan_if_f32(over_zero(x, 0u), magnitude(x) != 0x3f800000u);
  }
  return signed_like(0.5 * log1p_f32(2.0 * abs(x) / (1.0 - abs(x))), x);
}
