// Colours each pixel of an image. `plot.own[0].x` is the opacity that lets no light through.

var<private> met: u32;

// Multiplied by its opacity. A special value is noted in `met`.
fn colour_at(at: vec2u) -> vec4f {
  var colour = vec4f(1);
  for (var channel = 0u; channel < plot.channels; channel++) {
    let bits = bits_in(at.x, at.y, channel);
    met = max(met, special_of(bits));
    colour[channel] = saturate(select(level(bits), number_of(bits) / plot.own[0].x, channel == 3));
  }
  return vec4f(select(colour.rgb, colour.rrr, plot.channels == 1) * colour.a, colour.a);
}

fn smooth_colour(place: vec2f) -> vec4f {
  let at = clamp(place * vec2f(plot.size) - 0.5, vec2f(), vec2f(plot.size - 1));
  let low = vec2u(at);
  let high = vec2u(ceil(at));
  let above = mix(colour_at(low), colour_at(vec2u(high.x, low.y)), fract(at.x));
  let below = mix(colour_at(vec2u(low.x, high.y)), colour_at(high), fract(at.x));
  return mix(above, below, fract(at.y));
}

fn mean_colour(place: vec2f) -> vec4f {
  let cell = min(vec2u(place * vec2f(plot.cells)), plot.cells - 1);
  let start = start_of(cell);
  let end = start_of(cell + 1);
  var sum = vec4f();
  for (var y = start.y; y < end.y; y++) {
    for (var x = start.x; x < end.x; x++) {
      sum += colour_at(vec2u(x, y));
    }
  }
  return sum / f32((end.x - start.x) * (end.y - start.y));
}

@fragment
fn image(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  var colour: vec4f;
  if max(plot.size.x, plot.size.y) >= SMOOTH_SIDE && all(vec2f(plot.size) < plot.pixels) {
    colour = smooth_colour(pixel.xy / plot.pixels);
  } else {
    colour = mean_colour(pixel.xy / plot.pixels);
  }
  if met != 0 {
    return stripes(met, pixel.xy);
  }
  let square = vec2u(pixel.xy / (CHEQUER_WIDTH * plot.pixel_ratio));
  return vec4f(colour.rgb + (1 - colour.a) * CHEQUERS[(square.x + square.y) & 1], 1);
}
