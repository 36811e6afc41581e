// Finds the slice's finite extremes, and which special values it holds.

// The lowest key is kept inverted, so that all three start at zero and only grow.
struct Survey {
  inverted_low: atomic<u32>,
  high: atomic<u32>,
  specials: atomic<u32>,
}

@group(0) @binding(2) var<storage, read_write> survey: Survey;

const THREADS = 64;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  var found = vec2u();
  var specials = 0u;
  for (var y = id.y; y < plot.size.y; y += groups.y) {
    for (var x = id.x; x < plot.size.x; x += groups.x * THREADS) {
      let bits = bits_at(x, y);
      let special = special_of(bits);
      found = max(found, select(vec2u(), vec2u(~to_key(bits), to_key(bits)), special == 0));
      specials |= 1u << special;
    }
  }
  atomicMax(&survey.inverted_low, found.x);
  atomicMax(&survey.high, found.y);
  atomicOr(&survey.specials, specials & ~1u);
}
