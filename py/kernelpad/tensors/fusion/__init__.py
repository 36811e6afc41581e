"""Fuses tensor ops on their indexing maps, so that most tensors never get memory.

A dispatch computes a few tensors, a point at a time. What it needs of another tensor is a `Read`,
and to fuse is to replace a read by the way that its element is computed.

    nodes.py      which ops can give one element at a time, and their sizes
    indices.py    the subscripts of reads, as polynomials over a dispatch's counters
    terms.py      a dispatch, as a graph of reads and computations
    expand.py     what each kind of op reads to give one element
    plan.py       which reads to expand, which dispatches to dissolve and which to merge
    emit.py       each dispatch as one `linalg.generic`
"""
