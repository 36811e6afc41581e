"""The whole of GPT-2: its twins in NumPy and JAX, and its rate on Dawn."""
