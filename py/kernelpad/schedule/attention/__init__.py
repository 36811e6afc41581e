"""Runs attention without its matrix of scores."""
