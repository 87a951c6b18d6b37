"""What the picture of two maps' differences shows."""

from collections.abc import Sequence
from dataclasses import replace

from pta.geometry.polyhedra import Polyhedron
from pta.linear import Constraint, Piece, box_piece
from pta.runtime.limits import Budget, in_force
from synthesis.maps.colours import PAINTS
from synthesis.maps.layers import map_title
from synthesis.maps.outlines import Slicer
from synthesis.maps.scene import Scene, blank_scene, map_view, merged_patches
from synthesis.maps.view import SliceValues, View
from synthesis.results import MapData
from synthesis.summary.changes import MapComparison, transitions


def comparison_scene(comparison: MapComparison, axes: Sequence[str] | None, at: SliceValues | None) -> Scene:
    """The maps are compared within the slice, which is exact and quick however many parameters they have."""
    before, after, ranges = comparison.before, comparison.after, comparison.ranges
    designs = {
        str(new.title): new.terrain.named(new.point)
        for old, new in comparison.designs
        if "outside the box" not in (old.standing, new.standing)
    }
    common = MapData(ranges, (), order=after.order, annotations=replace(after.annotations, designs=designs))
    view = map_view(common, axes, at)
    slicer, plane = Slicer(view), View(dict(zip("xy", view.frame, strict=True)), ("x", "y"), {})

    def flat(piece: Piece) -> Piece:
        lines = ((view.line(face), face.relation) for face in piece)
        return tuple(Constraint((a, b), c, relation).reduced() for (a, b, c), relation in lines if a or b)

    layers = [tuple(flat(piece) for piece in region if slicer.outline(piece)) for region in comparison.layers]
    cells = transitions(Polyhedron(2, box_piece(view.frame)), layers, Budget(limits=in_force()))
    title = " and ".join(dict.fromkeys(map(map_title, (before, after))))
    scene = blank_scene(common, view, f"What has changed: {title}", comparison.differences())
    scene.patches = merged_patches(
        (outline, PAINTS[f"{'still' if old == new else 'became'} {new}"])
        for (old, new), shapes in cells.items()
        for shape in shapes
        if (outline := Slicer(plane).outline(shape.constraints()))
    )
    return scene
