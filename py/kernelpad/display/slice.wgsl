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
  // 0, or the type of elements that share a word.
  packed: u32,
  // Colours or coordinates: how many, and how far apart.
  channels: u32,
  channel_stride: i32,
  // What a fitted range takes in besides the values: 0, ZERO or NEGATIVES.
  spans: u32,
  stops: u32,
  colour_map: array<vec4f, MOST_STOPS>,
  // What only one shader needs, which says what they are.
  own: array<vec4f, OWN_VECTORS>,
}

@group(0) @binding(0) var<uniform> plot: Plot;
@group(0) @binding(1) var<storage> elements: array<u32>;

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const NAN = 3u;
const I8 = 1u;
const UI8 = 2u;
const UI16 = 4u;
const F16 = 5u;
const BF16 = 6u;
const ZERO = 1u;
const NEGATIVES = 2u;

// Values stay as bits: a shader compiler may assume that floats are finite, and flush small ones,
// and an f32 cannot tell large integers apart.
fn bits_at(x: u32, y: u32) -> u32 {
  return bits_in(x, y, 0);
}

fn bits_in(x: u32, y: u32, channel: u32) -> u32 {
  let at = u32(plot.offset + dot(vec2i(vec2u(x, y)), plot.strides) + i32(channel) * plot.channel_stride);
  if plot.packed == 0 {
    return elements[at];
  }
  let width = select(16u, 8u, plot.packed <= UI8);
  let per_word = 32 / width;
  let bits = u32(extractBits(i32(elements[at / per_word]), at % per_word * width, width));
  switch plot.packed {
    case UI8, UI16 { return extractBits(bits, 0, width); }
    case F16 { return widened_f16(bits); }
    case BF16 { return bits << 16; }
    default { return bits; }
  }
}

// Takes the bits with their sign extended. `unpack2x16float` may lose all but the normal values.
fn widened_f16(bits: u32) -> u32 {
  let size = bits & 0x7fff;
  let normal = (size << 13) + select(0x38000000u, 0x70000000u, size >= 0x7c00);
  return select(normal, bitcast<u32>(f32(size) * 0x1p-24f), size < 0x400) | (bits & SIGN);
}

fn number_of(bits: u32) -> f32 {
  return select(bitcast<f32>(bits), f32(i32(bits)), plot.is_integer != 0);
}

// The first element of a cell. In two parts, since the plain product can overflow.
fn start_of(cell: vec2u) -> vec2u {
  return cell * (plot.size / plot.cells) + cell * (plot.size % plot.cells) / plot.cells;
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
