"""Programs generated as linalg, for compile time, launch cost and memory."""
