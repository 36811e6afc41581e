"""Optimises structured ops on tensors, and only then gives them memory and loops."""
