"""Colours by simulation, for a whole box at once.

`survey` chooses the method. `refinement` certifies cells by runs that are decided on all of a cell. Where that cannot
work, `patches` colours from points, and `audit` bounds the share of those colours that is wrong.
"""
