"""Plain data that the compiler makes and the runtime runs."""
