"""Joins a compiled program to a device, for the front doors."""
