"""Probabilistic rewrite theories in Maude, simulated through the interface for models in code."""
