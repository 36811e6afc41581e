// The slice of an array that a plot shows. The other shaders are appended to this.

struct Plot {
  // In elements, x before y. A line is one row high.
  size: vec2u,
  strides: vec2i,
  offset: i32,
  is_integer: u32,
  is_auto: u32,
  pixel_ratio: f32,
  // A fixed range, as `measure` would give it from `anchor`.
  range: vec2f,
  pixels: vec2f,
  line_colour: vec4f,
  background: vec4f,
  // Of a heat map: one for each element, but no more than there are pixels.
  cells: vec2u,
  anchor: u32,
}

@group(0) @binding(0) var<uniform> plot: Plot;
@group(0) @binding(1) var<storage> elements: array<u32>;

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const NAN = 3u;

// Values stay as bits: a shader compiler may assume that floats are finite, and flush small ones,
// and an f32 cannot tell large integers apart.
fn bits_at(x: u32, y: u32) -> u32 {
  return elements[plot.offset + dot(vec2i(vec2u(x, y)), plot.strides)];
}

// Zero for a finite value, else its place in `SPECIALS`, from 1.
fn special_of(bits: u32) -> u32 {
  if plot.is_integer != 0 || (bits & ~SIGN) < INFINITY {
    return 0;
  }
  return select(select(2u, 1u, bits >= SIGN), NAN, (bits & ~SIGN) > INFINITY);
}

// Keys order as unsigned integers the way their values do, so atomics can find the extremes.
fn to_key(bits: u32) -> u32 {
  return select(bits ^ SIGN, ~bits, bits >= SIGN && plot.is_integer == 0);
}

fn from_key(key: u32) -> u32 {
  return select(key ^ SIGN, ~key, key < SIGN && plot.is_integer == 0);
}
