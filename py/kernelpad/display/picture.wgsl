// Colours each pixel of a heat map, a line or bars. The other pictures are appended to this.

@group(0) @binding(3) var<storage> columns: array<vec4f>;
@group(0) @binding(3) var<storage> cells: array<f32>;

// One triangle that covers the canvas.
@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(f32(corner & 1) * 4 - 1, f32(corner & 2) * 2 - 1, 0, 1);
}

// Those of an infinity lean the other way, so that colour is not all that tells it from NaN.
fn stripes(special: u32, pixel: vec2f) -> vec4f {
  let place = (pixel.x + select(-pixel.y, pixel.y, special == NAN)) / (3 * STRIPE_WIDTH * plot.pixel_ratio);
  return vec4f(select(SPECIAL_COLOURS[special - 1], vec3f(1), fract(place) >= 2.0 / 3), 1);
}

fn shade(level: f32) -> vec4f {
  let at = saturate(level) * f32(plot.stops - 1);
  return mix(plot.colour_map[u32(at)], plot.colour_map[u32(ceil(at))], fract(at));
}

// The greatest of the cells whose mark would cover this one.
fn greatest_near(cell: vec2u) -> f32 {
  let mark = MARK_WIDTH * plot.pixel_ratio * vec2f(plot.cells) / plot.pixels;
  let reach = vec2u(max(mark - 1, vec2f()) / 2 + 0.5);
  let first = max(cell, reach) - reach;
  let last = min(cell + reach, plot.cells - 1);
  var greatest = 0.0;
  for (var y = first.y; y <= last.y; y++) {
    for (var x = first.x; x <= last.x; x++) {
      greatest = max(greatest, cells[y * plot.cells.x + x]);
    }
  }
  return greatest;
}

@fragment
fn heatmap(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let cell = min(vec2u(pixel.xy / plot.pixels * vec2f(plot.cells)), plot.cells - 1);
  if survey.specials != 0 {
    let greatest = greatest_near(cell);
    if greatest > 1 {
      return stripes(u32(greatest) - 1, pixel.xy);
    }
  }
  return shade(cells[cell.y * plot.cells.x + cell.x]);
}

@fragment
fn line(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let x = i32(pixel.x);
  if columns[x].z != 0 {
    return stripes(u32(columns[x].z), pixel.xy);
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

@fragment
fn bars(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let column = columns[u32(pixel.x)];
  if column.z != 0 {
    return stripes(u32(column.z), pixel.xy);
  }
  let bar = saturate(min(column.y, pixel.y + 0.5) - max(column.x, pixel.y - 0.5));
  let base = 0.4 * f32(floor(pixel.y) == floor(column.w));
  return vec4f(mix(plot.background.rgb, plot.line_colour.rgb, max(bar, base)), 1);
}
