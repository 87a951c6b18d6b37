"""The native zone core: a reachability search at one point of the parameters, generated for the model in hand.

Each bound carries, beside its value at the point, how it depends on the parameters. So a search that finds no goal can
then be checked for a whole polyhedron around the point. `search.PointSearch` is the way in.
"""
