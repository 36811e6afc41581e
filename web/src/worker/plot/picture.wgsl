// Colours each pixel of a heat map or a line plot.

@group(0) @binding(3) var<storage> columns: array<vec4f>;

// In CSS pixels.
const LINE_WIDTH = 2.0;
const STRIPE_WIDTH = 4.0;

// One triangle that covers the canvas.
@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(f32(corner & 1) * 4 - 1, f32(corner & 2) * 2 - 1, 0, 1);
}

fn nan_stripes(pixel: vec2f) -> vec4f {
  let stripe = u32((pixel.x + pixel.y) / (STRIPE_WIDTH * plot.pixel_ratio));
  return vec4f(select(NAN_COLOUR, vec3f(1), stripe % 3 == 2), 1);
}

@fragment
fn heatmap(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let cell = min(vec2u(pixel.xy / plot.pixels * vec2f(plot.size)), plot.size - 1);
  let bits = bits_at(cell.x, cell.y);
  if is_nan(bits) {
    return nan_stripes(pixel.xy);
  }
  let at = saturate(level(bits)) * (COLOUR_STOPS - 1);
  return vec4f(mix(COLOUR_MAP[u32(at)], COLOUR_MAP[u32(ceil(at))], fract(at)), 1);
}

@fragment
fn line(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let x = i32(pixel.x);
  if columns[x].z != 0 {
    return nan_stripes(pixel.xy);
  }
  let radius = LINE_WIDTH / 2 * plot.pixel_ratio;
  let reach = i32(ceil(radius));
  var nearest = 1e9;
  for (var other = max(x - reach, 0); other <= min(x + reach, i32(plot.pixels.x) - 1); other++) {
    let span = columns[other];
    let gap = max(0, max(span.x - pixel.y, pixel.y - span.y));
    nearest = min(nearest, length(vec2f(f32(other - x), gap)));
  }
  return vec4f(mix(plot.background.rgb, plot.line_colour.rgb, saturate(radius + 0.5 - nearest)), 1);
}
