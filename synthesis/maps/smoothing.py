"""Smoothing the undecided band of a statistical map, whose cells leave it with small teeth.

The band is blurred, and whatever the blur reaches is painted as undecided too, over the exact colours. So the picture
may call less good or bad than the map does, and never more.
"""

from collections.abc import Sequence

import numpy
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from synthesis.maps.numbering import Paper
from synthesis.maps.outlines import Outline

Raster = NDArray[numpy.float64]

_ROWS, _COLUMNS = 280, 400
_BLUR = 3.4  # in pixels of the raster, and so about a hundredth of the picture's width
_LEVEL = 0.25  # of the blurred band; a straight border moves out by two thirds of the blur


def joined_path(outlines: Sequence[Outline]) -> Path:
    """One path for all, so that no seam shows between neighbours."""
    rings = [outline.positions for outline in outlines]
    codes = [code for ring in rings for code in (Path.MOVETO, *[Path.LINETO] * (len(ring) - 1), Path.CLOSEPOLY)]
    return Path([corner for ring in rings for corner in (*ring, ring[0])], codes)


def raster_axes(paper: Paper) -> tuple[Raster, Raster]:
    """The places of a raster's columns and rows. The outer ones are on the frame."""
    return numpy.linspace(*paper.across, _COLUMNS), numpy.linspace(*paper.up, _ROWS)


def coverage(outlines: Sequence[Outline], paper: Paper) -> Raster:
    """The share of each pixel that some polygons cover."""
    (left, right), (bottom, top) = paper.across, paper.up
    renderer = RendererAgg(_COLUMNS, _ROWS, 72)
    pen = renderer.new_gc()
    pen.set_linewidth(0)
    pen.set_snap(False)
    placed = Affine2D().translate(-left, -bottom).scale(_COLUMNS / (right - left), _ROWS / (top - bottom))
    if polygons := [outline for outline in outlines if outline.sides]:
        renderer.draw_path(pen, joined_path(polygons), placed, (0, 0, 0, 1))
    return numpy.asarray(renderer.buffer_rgba(), numpy.float64)[::-1, :, 3] / 255


def widened(outlines: Sequence[Outline], paper: Paper) -> Raster:
    """Positive in the smoothed area. It changes by about 1 from one pixel to the next at the border."""

    def weights(size: int) -> Raster:
        bell = numpy.exp(-((numpy.subtract.outer(range(size), range(size)) / _BLUR) ** 2).clip(max=60) / 2)
        return numpy.asarray(bell / bell.sum(axis=1, keepdims=True))

    blurred: Raster = weights(_ROWS) @ coverage(outlines, paper) @ weights(_COLUMNS).T
    return (blurred - _LEVEL) * 3 * _BLUR
