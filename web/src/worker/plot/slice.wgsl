// The slice of an array that a plot shows. The other shaders are appended to this.

struct Plot {
  // In elements, x before y. A line is one row high.
  size: vec2u,
  strides: vec2i,
  offset: i32,
  is_integer: u32,
  is_auto: u32,
  pixel_ratio: f32,
  range: vec2f,
  pixels: vec2f,
  line_colour: vec4f,
  background: vec4f,
}

@group(0) @binding(0) var<uniform> plot: Plot;
@group(0) @binding(1) var<storage> elements: array<u32>;

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;

// Values stay as the bits of an f32 until they are known to be finite, because a shader compiler
// may assume that floats always are.
fn bits_at(x: u32, y: u32) -> u32 {
  let bits = elements[plot.offset + dot(vec2i(vec2u(x, y)), plot.strides)];
  return select(bits, bitcast<u32>(f32(bitcast<i32>(bits))), plot.is_integer != 0);
}

fn is_nan(bits: u32) -> bool {
  return (bits & ~SIGN) > INFINITY;
}

fn is_finite(bits: u32) -> bool {
  return (bits & ~SIGN) < INFINITY;
}

// Keys order as unsigned integers the way their floats do, so atomics can find the extremes.
fn to_key(bits: u32) -> u32 {
  return select(bits | SIGN, ~bits, bits >= SIGN);
}

fn from_key(key: u32) -> f32 {
  return bitcast<f32>(select(~key, key & ~SIGN, key >= SIGN));
}
