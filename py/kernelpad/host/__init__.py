"""Turns host functions into the instructions of an executable, and compiles the serial ones."""
