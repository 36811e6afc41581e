"""Lays the points of a parallel loop over threads."""
