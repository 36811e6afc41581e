"""Runs several steps of a time loop in one kernel."""
