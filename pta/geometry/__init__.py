"""Exact geometry over the parameters: polyhedra, their unions, and points in them."""
