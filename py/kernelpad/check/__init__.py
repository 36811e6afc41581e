"""The CPU reference, its fault finders, and comparison with the GPU."""
