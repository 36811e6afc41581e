// Vulkan leaves the remainder of negative numbers undefined, so `%` is not to be trusted.
fn remsi_i32(a: i32, b: i32) -> i32 {
  return a - (a / b) * b;
}

fn floordivsi_i32(a: i32, b: i32) -> i32 {
  let q = a / b;
  return q - i32(q * b != a && (a ^ b) < 0);
}

fn ceildivsi_i32(a: i32, b: i32) -> i32 {
  let q = a / b;
  return q + i32(q * b != a && (a ^ b) >= 0);
}

fn ceildivui_i32(a: i32, b: i32) -> i32 {
  let q = i32(u32(a) / u32(b));
  return q + i32(q * b != a);
}

// A negative power truncates to 0, unless the base is 1 or -1.
fn ipowi_i32(base: i32, power: i32) -> i32 {
  if power < 0 {
    return select(0i, select(1i, base, (power & 1) == 1), abs(base) == 1);
  }
  var result = 1i;
  var square = base;
  for (var n = u32(power); n != 0u; n >>= 1u) {
    result *= select(1i, square, (n & 1u) == 1u);
    square *= square;
  }
  return result;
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
  return mulhiui_i32(a, b) - select(0i, b, a < 0) - select(0i, a, b < 0);
}

// f32() of a large u32 may round twice. Half of it fits an i32, with a sticky bit for the rest.
fn uitofp_i32(a: i32) -> f32 {
  return select(f32(a), 2.0 * f32(i32(u32(a) >> 1u) | (a & 1)), a < 0);
}
