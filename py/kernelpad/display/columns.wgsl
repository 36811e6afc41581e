// Reduces a line or bars to the heights covered in each column of pixels, so that no spike is lost
// however long the array is.

// Top and bottom in pixels, top > bottom where the line is absent; then any special value.
@group(0) @binding(3) var<storage, read_write> columns: array<vec4f>;

fn height(bits: u32) -> f32 {
  return plot.pixels.y * mix(1 - LINE_MARGIN, LINE_MARGIN, level(bits));
}

fn extend(span: vec2f, y: f32) -> vec2f {
  return vec2f(min(span.x, y), max(span.y, y));
}

// Takes in the line at `x`, in units where element i spans i to i + 1.
fn extend_between(span: vec2f, x: f32) -> vec2f {
  let at = clamp(x - 0.5, 0, f32(plot.size.x - 1));
  let left = bits_at(u32(at), 0);
  let right = bits_at(u32(ceil(at)), 0);
  let is_special = vec2u(special_of(left), special_of(right)) != vec2u();
  if all(is_special) {
    return span;
  }
  // Beside a special value the line stays level, so that a lone value shows.
  let ends = select(vec2u(left, right), vec2u(right, left), is_special);
  return extend(span, mix(height(ends.x), height(ends.y), fract(at)));
}

@compute @workgroup_size(64)
fn line(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= u32(plot.pixels.x) {
    return;
  }
  let edges = vec2f(f32(id.x), f32(id.x + 1)) / plot.pixels.x * f32(plot.size.x);
  var span = extend_between(extend_between(vec2f(1e9, -1e9), edges.x), edges.y);
  var special = 0u;
  // The last edge of a very long line may have been rounded down.
  let end = select(min(u32(ceil(edges.y)), plot.size.x), plot.size.x, id.x + 1 == u32(plot.pixels.x));
  for (var i = u32(edges.x); i < end; i++) {
    let bits = bits_at(i, 0);
    let centre = f32(i) + 0.5;
    if special_of(bits) != 0 {
      special = max(special, special_of(bits));
    } else if edges.x <= centre && centre <= edges.y {
      span = extend(span, height(bits));
    }
  }
  columns[id.x] = vec4f(span, f32(special), 0);
}

// The last number is the height of zero.
@compute @workgroup_size(64)
fn bars(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= u32(plot.pixels.x) {
    return;
  }
  let place = (f32(id.x) + 0.5) / plot.pixels.x * f32(plot.cells.x);
  let bar = u32(place);
  let zero = height(0);
  var span = vec2f(zero);
  var special = 0u;
  for (var i = start_of(vec2u(bar, 0)).x; i < start_of(vec2u(bar + 1, 0)).x; i++) {
    let bits = bits_at(i, 0);
    special = max(special, special_of(bits));
    span = extend(span, select(zero, height(bits), special_of(bits) == 0));
  }
  let has_gaps = 2 * BAR_GAP * plot.pixels.x >= f32(plot.cells.x);
  let is_gap = has_gaps && abs(fract(place) - 0.5) > 0.5 - BAR_GAP;
  columns[id.x] = select(vec4f(span, f32(special), zero), vec4f(zero, zero, 0, zero), is_gap);
}
