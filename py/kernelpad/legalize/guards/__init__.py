"""Finds the f32 values that a driver must not see through, for it takes floats to be real numbers.

`trace.py` follows values as a driver can, `forms.py` holds what is then known of each, and
`hazards.py` has the rules.
"""
