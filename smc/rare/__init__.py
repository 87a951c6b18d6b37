"""Probabilities too near 0 or 1 for plain runs: boxes of random numbers, and importance splitting."""
