"""A user's own pipeline, which stands between reading a text and compiling it."""
