// WebKit passes signed arithmetic on to C++, where overflow is undefined. So throughout the
// library whatever may wrap is a u32, and only exponents and counts are added as i32.

// WebKit would print the constant as -2147483648, which is a `long` in C++. It folds no `let`.
fn least_i32() -> i32 {
  let bits = 0x80000000u;
  return i32(bits);
}

// A loop's next count, which stops at the end where a whole step might wrap around.
fn step_toward(end: i32, count: i32, step: i32) -> i32 {
  return i32(u32(count) + min(u32(step), u32(end) - u32(count)));
}

fn absi_i32(a: i32) -> i32 {
  return i32(select(u32(a), 0u - u32(a), a < 0));
}

// Vulkan leaves the remainder of negative numbers undefined, so `%` is not to be trusted.
fn remsi_i32(a: i32, b: i32) -> i32 {
  return i32(u32(a) - u32(a / b) * u32(b));
}

fn floordivsi_i32(a: i32, b: i32) -> i32 {
  return i32(u32(a / b) - u32(remsi_i32(a, b) != 0 && (a ^ b) < 0));
}

fn ceildivsi_i32(a: i32, b: i32) -> i32 {
  return i32(u32(a / b) + u32(remsi_i32(a, b) != 0 && (a ^ b) >= 0));
}

fn ceildivui_i32(a: i32, b: i32) -> i32 {
  let q = u32(a) / u32(b);
  return i32(q + u32(q * u32(b) != u32(a)));
}

// A negative power truncates to 0, unless the base is 1 or -1.
fn ipowi_i32(base: i32, power: i32) -> i32 {
  if power < 0 {
    return select(0i, select(1i, base, (power & 1) == 1), absi_i32(base) == 1);
  }
  var result = 1u;
  var square = u32(base);
  for (var n = u32(power); n != 0u; n >>= 1u) {
    result *= select(1u, square, (n & 1u) == 1u);
    square *= square;
  }
  return i32(result);
}

// The high word of a 64-bit product, from 16-bit halves.
fn high_word(a: u32, b: u32) -> u32 {
  let low = (a & 0xffffu) * (b & 0xffffu);
  let left = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
  let right = (a & 0xffffu) * (b >> 16u) + (left & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (left >> 16u) + (right >> 16u);
}

fn mulhiui_i32(a: i32, b: i32) -> i32 {
  return i32(high_word(u32(a), u32(b)));
}

fn mulhisi_i32(a: i32, b: i32) -> i32 {
  return i32(high_word(u32(a), u32(b)) - select(0u, u32(b), a < 0) - select(0u, u32(a), b < 0));
}

// f32() of a large u32 may round twice. Half of it fits an i32, with a sticky bit for the rest.
fn uitofp_i32(a: i32) -> f32 {
  return select(f32(a), 2.0 * f32(i32(u32(a) >> 1u) | (a & 1)), a < 0);
}
