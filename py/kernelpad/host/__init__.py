"""Turns host functions into the instructions of an executable."""
