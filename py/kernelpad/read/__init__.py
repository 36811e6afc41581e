"""Text to verified IR, every op with its line and column."""
