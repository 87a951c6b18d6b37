"""Backward analysis of a zone graph, on sets of clock values: what can be reached, kept up for ever, or not escaped."""
