"""Folds many terms with many threads."""
