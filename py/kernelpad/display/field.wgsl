// Copies component `plot.own[0].x` of a field, and with the second works out the magnitudes.

// For each cell the bits of three floats: the two components and the magnitude.
@group(0) @binding(3) var<storage, read_write> field: array<u32>;

fn magnitude(bits: vec2u) -> u32 {
  let sizes = bits & vec2u(~SIGN);
  let most = max(sizes.x, sizes.y);
  // A special value, or one too small to divide by.
  if most >= INFINITY || most < 0x800000 {
    return most;
  }
  let longer = bitcast<f32>(most);
  return bitcast<u32>(longer * length(bitcast<vec2f>(sizes) / longer));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if any(id.xy >= plot.cells) {
    return;
  }
  let source = start_of(id.xy);
  let found = bits_at(source.x, source.y);
  let bits = select(found, bitcast<u32>(f32(i32(found))), plot.is_integer != 0);
  let at = 3 * (id.y * plot.cells.x + id.x);
  if plot.own[0].x == 0 {
    field[at] = bits;
  } else {
    field[at + 1] = bits;
    field[at + 2] = magnitude(vec2u(field[at], bits));
  }
}
