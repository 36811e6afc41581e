// Lays an arrow on each of `plot.cells`. The channels are the magnitude, then the second component,
// then the first. `plot.own[0]` has the longest arrow's length, the width of a stroke, and the greys
// of the stroke and its edge.

fn distance_to_stroke(point: vec2f, start: vec2f, end: vec2f) -> f32 {
  let along = end - start;
  return distance(point, start + along * saturate(dot(point - start, along) / dot(along, along)));
}

@fragment
fn arrows(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let pitch = plot.pixels / vec2f(plot.cells);
  let middle = floor(pixel.xy / pitch) + 0.5;
  let at = min(vec2u(middle / vec2f(plot.cells) * vec2f(plot.size)), plot.size - 1);
  let bits = bits_at(at.x, at.y);
  let speed = number_of(bits);
  if special_of(bits) != 0 || speed == 0 {
    return vec4f();
  }
  let direction = vec2f(number_of(bits_in(at.x, at.y, 2)), number_of(bits_in(at.x, at.y, 1))) / speed;
  let share = sqrt(speed / number_of(from_key(survey.high)));
  let tip = vec2f(max(plot.own[0].x * share / 2, 0.01), 0);
  let offset = pixel.xy - middle * pitch;
  let point = vec2f(dot(offset, direction), abs(offset.y * direction.x - offset.x * direction.y));
  let barb = tip.x * vec2f(0.35, 0.38);
  let gap = min(distance_to_stroke(point, -tip, tip), distance_to_stroke(point, tip, barb));
  // The edge sets it off from any colour. The slowest fade away.
  let edge = plot.own[0].y / 2 + 0.5;
  let ink = saturate(edge - gap);
  let shadow = 0.4 * saturate(edge + plot.pixel_ratio - gap);
  let covers = vec2f(ink, shadow * (1 - ink));
  return vec4f(vec3f(dot(covers, plot.own[0].zw)), covers.x + covers.y) * saturate(4 * share);
}
