// Colours each pixel by how many points cover it, as points.wgsl has counted them.

@group(0) @binding(3) var<storage> covered: array<u32>;

@fragment
fn glow(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let points = f32(covered[u32(pixel.y) * plot.cells.x + u32(pixel.x)]) / 64;
  let lone = plot.own[4].y;
  return shade(lone * min(points, 1) + (1 - lone) * log(max(points, 1)) / log(plot.own[4].z));
}
