// Finds the slice's finite extremes, and which special values it holds.

// The lowest key is kept inverted, so that all three start at zero and only grow.
struct Survey {
  inverted_low: atomic<u32>,
  high: atomic<u32>,
  specials: atomic<u32>,
}

@group(0) @binding(2) var<storage, read_write> survey: Survey;

const THREADS = 64;

fn keys_of(bits: u32) -> vec2u {
  return vec2u(~to_key(bits), to_key(bits));
}

fn negated(bits: u32) -> u32 {
  return select(bits ^ SIGN, u32(-max(i32(bits), -0x7fffffff)), plot.is_integer != 0);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  var found = select(vec2u(), keys_of(0), plot.spans == ZERO);
  var specials = 0u;
  for (var y = id.y; y < plot.size.y; y += groups.y) {
    for (var x = id.x; x < plot.size.x; x += groups.x * THREADS) {
      // A fourth channel is opacity.
      for (var channel = 0u; channel < min(plot.channels, 3); channel++) {
        let bits = bits_in(x, y, channel);
        let special = special_of(bits);
        let keys = max(keys_of(bits), keys_of(select(bits, negated(bits), plot.spans == NEGATIVES)));
        found = max(found, select(vec2u(), keys, special == 0));
        specials |= 1u << special;
      }
    }
  }
  atomicMax(&survey.inverted_low, found.x);
  atomicMax(&survey.high, found.y);
  atomicOr(&survey.specials, specials & ~1u);
}
