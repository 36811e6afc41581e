"""Expands each scan, scatter, sort and FFT into parallel loops and launches.

    code.py          pieces of IR that all four write
    lines.py         lays threads over the lines of an array
    neighbours.py    takes in the maps before and after an op
    scan.py
    scatter.py       with points.py and atomics.py
    sort.py          with orders.py, bitonic.py and radix.py
    fft.py           with butterflies.py and workgroup_fft.py

Each has a plain form, of parallel loops alone, which is all that the CPU reference gets. For the
GPU each also has some that work in workgroup memory. No workgroup ever waits for another.
"""
