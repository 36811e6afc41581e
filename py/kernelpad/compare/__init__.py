"""Holds programs against each other: their answers, their shaders and their GPU time. Private."""
