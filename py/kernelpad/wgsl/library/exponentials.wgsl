// e^r - 1 for |r| <= 0.35.
fn expm1_near_zero(r: f32) -> f32 {
  let tail = 0.041667428 + r * (0.0083668735 + r * 0.0013872194);
  return r + r * r * (0.49999997 + r * (0.16666542 + r * tail));
}

// (r, n) with x = r + n ln 2. The first part of ln 2 is short, so its product is exact.
fn reduce_by_ln2(x: f32) -> vec2f {
  let n = round(x * 1.442695);
  return vec2f(settled(x - n * 0.693115234375) - n * 3.1946183e-5, n);
}

// e^x * factor, for a positive factor. WGSL's exp() may lose two more ULP for each unit of |x|.
fn scaled_exp(x: f32, factor: f32) -> f32 {
  let reduced = reduce_by_ln2(clamp(x, -128.0, 128.0));
  return scaled(factor + factor * settled(expm1_near_zero(reduced.x)), i32(reduced.y));
}

fn exp_f32(x: f32) -> f32 {
  return select(scaled_exp(x, 1.0), x, isnan_f32(x));
}

// 2^(high + low), where low is a small correction.
fn exp2_of_sum(high: f32, low: f32) -> f32 {
  let n = round(high + low);
  let r = settled(settled(high - n) + low);
  return scaled(1.0 + settled(expm1_near_zero(r * 0.6931472)), i32(n));
}

fn exp2_f32(x: f32) -> f32 {
  return select(exp2_of_sum(clamp(x, -200.0, 200.0), 0.0), x, isnan_f32(x));
}

fn expm1_f32(x: f32) -> f32 {
  if isnan_f32(x) || x > 20.0 {
    return exp_f32(x);
  }
  let reduced = reduce_by_ln2(max(x, -20.0));
  let power = scaled(1.0, i32(reduced.y));
  return signed_like(power * expm1_near_zero(reduced.x) + settled(power - 1.0), x);
}

fn sinh_f32(x: f32) -> f32 {
  if isnan_f32(x) || abs(x) > 10.0 {
    return copysign_f32(cosh_f32(x), x);
  }
  let t = expm1_f32(abs(x));
  return signed_like(0.5 * (t + t / (t + 1.0)), x);
}

fn cosh_f32(x: f32) -> f32 {
  let rising = scaled_exp(abs(x), 0.5);
  return select(rising + 0.25 / min(rising, 1e10), x, isnan_f32(x));
}

fn tanh_f32(x: f32) -> f32 {
  // expm1 again, without the care for ends of its range that this cannot reach.
  let reduced = reduce_by_ln2(2.0 * min(abs(x), 10.0));
  let power = bitcast<f32>((u32(reduced.y) + 127u) << 23u);
  let t = power * expm1_near_zero(reduced.x) + settled(power - 1.0);
  return signed_like(select(t / (t + 2.0), 1.0, t > 6e7), x);
}

// erf(x) for |x| <= 1.
fn erf_near_zero(x: f32) -> f32 {
  let z = x * x;
  let tail = -0.026853347 + z * (0.005187162 + z * (-0.0007997853 + z * 7.806903e-5));
  return x * (1.1283792 + z * (-0.37612626 + z * (0.11283579 + z * tail)));
}

// erfc(x) for x >= 0.5, as e^(-x²) times a polynomial in t. Rounding x² would cost 80 ULP.
fn erfc_far_out(x: f32) -> f32 {
  let a = min(x, 10.25);
  let t = 2.0 / (2.0 + a);
  let tail = 0.13438363 + t * (-0.028722415 + t * (-0.13603899 + t * 0.06314362));
  let ratio = t * (0.28213227 + t * (0.2813288 + t * (0.2530755 + t * (0.15085396 + t * tail))));
  let h = head(a);
  return scaled_exp(-h * h, ratio + ratio * expm1_near_zero((h - a) * (h + a)));
}

fn erf_f32(x: f32) -> f32 {
  if isnan_f32(x) || abs(x) <= 1.0 {
    // A subnormal's bits are a count, and adding 2^23 rounds what it gains to a whole one.
    let gain = bitcast<u32>(f32(magnitude(x)) * 0.12837917 + 0x1p23f) & 0x007fffffu;
    return copysign_f32(select(erf_near_zero(x), bitcast<f32>(magnitude(x) + gain), is_tiny(x)), x);
  }
  return copysign_f32(1.0 - erfc_far_out(abs(x)), x);
}

fn erfc_f32(x: f32) -> f32 {
  if isnan_f32(x) || abs(x) < 0.5 {
    return 1.0 - erf_near_zero(x);
  }
  let far = erfc_far_out(abs(x));
  return select(far, 2.0 - far, x < 0.0);
}
