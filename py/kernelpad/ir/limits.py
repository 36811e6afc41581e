"""How much a program may ask for, on any device. docs/limits.md lists these."""

MAX_SOURCE = 128 << 20  # Characters. A model's weights come as hex, at 8 for each f32.
MAX_LINES = 2_000_000
MAX_OPS = 200_000
MAX_RANK = 32
MAX_LISTED_ELEMENTS = 1 << 22  # Of one constant, written as a list.
MAX_HEX_SPLAT = 1 << 24  # Elements. Unlike dense<1.0>, this form is expanded as it is read.
MAX_VECTOR_ELEMENTS = 1 << 24
MAX_ALIAS_ELEMENTS = 1_000_000
MAX_TERMS = 10_000  # Of one affine map or set.

# These are read by recursion, and to overflow the stack in WebAssembly is fatal.
MAX_NESTING = 100
MAX_EXPRESSION_DEPTH = 200

MAX_LINK_BYTES = 4 << 20  # Decompressed.
MAX_OUTPUT = 64 << 20  # Characters kept in memory.
MAX_OPEN_BLOCKS = 100_000  # Calls and regions that host code is inside at once.
DEFAULT_MEMORY = 4 << 30  # Bytes, outside the page.

# One thread in one scf.while of a kernel. Any loop gets the fewest turns, however long its body.
MAX_LOOP_OPS = 1 << 30
MAX_SOFTWARE_LOOP_OPS = 1 << 28
MIN_LOOP_TURNS = 1 << 16
# On a small GPU: about a second. Each op counts for what it costs, those of inner loops too.
MAX_SMALL_LOOP_OPS = 1 << 26
MAX_REFERENCE_LOOP_OPS = 1 << 23  # The CPU reference takes microseconds for each.
MAX_UNROLLED = 20_000  # Ops that one pass of a pipeline may unroll loops into.
