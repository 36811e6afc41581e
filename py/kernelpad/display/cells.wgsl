// Reduces a heat map to no more cells than it has pixels, so that no special value or spike is lost
// however large the array is.

// A level from 0 to 1, or 1 more than the number of a special value.
@group(0) @binding(3) var<storage, read_write> cells: array<f32>;

fn level_or(bits: u32, instead: f32) -> f32 {
  return select(instead, level(bits), special_of(bits) == 0);
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if any(id.xy >= plot.cells) {
    return;
  }
  let start = start_of(id.xy);
  let end = start_of(id.xy + 1);
  var special = 0u;
  var low = 2.0;
  var high = -1.0;
  var sum = 0.0;
  for (var y = start.y; y < end.y; y++) {
    for (var x = start.x; x < end.x; x++) {
      let bits = bits_at(x, y);
      let here = level(bits);
      special = max(special, special_of(bits));
      low = min(low, here);
      high = max(high, here);
      sum += here;
    }
  }
  // The middle element stands for the cell, unless one lies far out on one side of the rest.
  // Two neighbours count among those, for of a pair alone neither is the odd one.
  let middle = (start + end) / 2;
  var shown = level(bits_at(middle.x, middle.y));
  sum += level_or(bits_at(max(start.x, 1) - 1, middle.y), shown);
  sum += level_or(bits_at(min(end.x, plot.size.x - 1), middle.y), shown);
  let mean = sum / f32((end.x - start.x) * (end.y - start.y) + 2);
  if high - mean > 2 * (mean - low) {
    shown = high;
  } else if mean - low > 2 * (high - mean) {
    shown = low;
  }
  cells[id.y * plot.cells.x + id.x] = select(f32(1 + special), saturate(shown), special == 0);
}
