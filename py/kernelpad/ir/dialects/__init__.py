"""Every op that Kernelpad reads or makes. A dialect is imported when a program first uses it."""
