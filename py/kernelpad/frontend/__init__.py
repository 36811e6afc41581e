"""Text to verified xDSL IR, every op with its line and column. Private."""
