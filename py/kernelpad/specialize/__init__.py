"""Makes an executable of a program, for one signature on one target."""
