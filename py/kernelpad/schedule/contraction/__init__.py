"""Runs sums of products in tiles."""
