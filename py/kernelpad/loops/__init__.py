"""Finds the loops that are parallel, and fuses them."""
