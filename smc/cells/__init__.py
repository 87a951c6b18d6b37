"""Runs that are decided on a whole cell of parameter values at once.

Fix a run's random numbers, and its times are piecewise affine in the parameters. The simulator's own source is compiled
over such forms (`forms`). A comparison that the cell leaves open forks the run (`forks`, `polytopes`), so that the run
becomes a partition of the cell into convex pieces, each with one outcome. `sampler` counts, for many cells at once, the
runs that succeed or fail on all of one.
"""
