"""Proved properties over a region of parameters: which engine decides each, and where it holds."""
