// Adds up how much of each pixel the points cover, and surveys them on the way.
// `plot.own` has the frame's centre and scale, the rows that turn it, the look, and the probe.

// All start at zero and only grow.
struct Survey {
  unused: vec2u,
  specials: atomic<u32>,
  outside: atomic<u32>,
  // The distance from the probe, and then the point's number.
  inverted_nearest: atomic<u32>,
  reach: atomic<u32>,
  // For each coordinate the inverted lowest key, and the highest.
  extents: array<atomic<u32>, 6>,
}

@group(0) @binding(2) var<storage, read_write> survey: Survey;
// In 64ths of a point.
@group(0) @binding(3) var<storage, read_write> cover: array<atomic<u32>>;

const THREADS = 64;

fn splat(centre: vec2f) {
  let edge = plot.own[4].x + 0.5;
  let first = vec2u(max(centre - edge + 0.5, vec2f()));
  let last = vec2u(min(centre + edge - 0.5, plot.pixels - 1));
  for (var y = first.y; y <= last.y; y++) {
    for (var x = first.x; x <= last.x; x++) {
      let share = u32(64 * saturate(edge - distance(vec2f(vec2u(x, y)) + 0.5, centre)));
      if share != 0 {
        atomicAdd(&cover[y * plot.cells.x + x], share);
      }
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  var inverted_lows = vec3u();
  var highs = vec3u();
  var specials = 0u;
  var outside = 0u;
  var inverted_nearest = 0u;
  var reach = 0.0;
  for (var i = id.x; i < plot.size.x; i += groups.x * THREADS) {
    var keys = vec3u();
    var place = vec3f();
    var special = 0u;
    for (var axis = 0u; axis < plot.channels; axis++) {
      let bits = bits_in(i, 0, axis);
      special = max(special, special_of(bits));
      keys[axis] = to_key(bits);
      place[axis] = clamp((number_of(bits) - plot.own[0][axis]) * plot.own[1][axis], -1e18, 1e18);
    }
    specials |= 1u << special;
    if special != 0 {
      continue;
    }
    inverted_lows = max(inverted_lows, ~keys);
    highs = max(highs, keys);
    reach = max(reach, length(place));
    let seen = vec2f(dot(place, plot.own[2].xyz), dot(place, plot.own[3].xyz));
    if any(abs(seen) > vec2f(1)) {
      outside++;
      continue;
    }
    let pixel = (seen + 1) / 2 * plot.pixels;
    splat(pixel);
    let gap = distance(pixel, plot.own[5].xy * plot.pixels) / (PROBE_REACH * plot.pixel_ratio);
    if gap < 1 && i >> NUMBER_BITS == 0 {
      inverted_nearest = max(inverted_nearest, ~((u32(gap * ((1 << (32 - NUMBER_BITS)) - 1)) << NUMBER_BITS) | i));
    }
  }
  for (var axis = 0u; axis < 3; axis++) {
    atomicMax(&survey.extents[2 * axis], inverted_lows[axis]);
    atomicMax(&survey.extents[2 * axis + 1], highs[axis]);
  }
  atomicOr(&survey.specials, specials & ~1u);
  atomicAdd(&survey.outside, outside);
  atomicMax(&survey.inverted_nearest, inverted_nearest);
  atomicMax(&survey.reach, bitcast<u32>(reach));
}
