"""Everyday array programs, generated as linalg: compile time, launch cost, speed and memory."""
