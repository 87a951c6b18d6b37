"""What has changed between two maps of the same parameters."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from pta.errors import InputError
from pta.geometry.polyhedra import Polyhedron, polyhedron
from pta.geometry.regions import merge
from pta.linear import Piece, Region, box_piece, in_piece, in_region, number_text, region_texts, written
from pta.runtime.limits import Budget, OverBudget, in_force
from synthesis.results import MapData
from synthesis.summary.cells import OpenCell, overlay
from synthesis.summary.clearance import deepest_point
from synthesis.summary.designs import Design, Terrain
from synthesis.summary.region import MOST_EXACT_PARAMETERS, GoodRegion
from synthesis.summary.volume import SamplePoints, estimated_share, volume
from synthesis.summary.wording import region_lines, share_words

COLOURS = ("good", "bad", "undecided", "excluded")
_LAYERS = 3  # of each map
ColourPair = tuple[str, str]  # a colour before, and one after

_CUTTING_STEPS, _VOLUME_STEPS = 600_000, 400_000
_MOST_MERGED = 300
_MOST_SHOWN = 6  # a change of more pieces than this is not written out, since its first few would say little


class Change(NamedTuple):
    before: str
    after: str
    region: Region | None  # the box's faces are understood; None if the maps are too large to compare exactly
    share: Fraction | float  # of the box that both maps have
    share_interval: tuple[float, float] | None  # if the share is an estimate


def colour_layers(result: MapData, names: tuple[str, ...]) -> list[Region]:
    """Its good, its bad and its excluded region, over the parameters in the order of `names`."""
    order = [result.parameters.index(name) for name in names]
    return [
        tuple(tuple(f._replace(coefficients=tuple([f.coefficients[i] for i in order])) for f in p) for p in region)
        for region in (result.region("good"), result.region("bad"), result.excluded)
    ]


def _colour_of(good: bool, bad: bool, excluded: bool) -> str:
    return "excluded" if excluded else "undecided" if good == bad else COLOURS[bad]


def _pair_of(inside: Sequence[bool]) -> ColourPair:
    """A point's colours in both maps, from whether it is in each of their layers."""
    return _colour_of(*inside[:_LAYERS]), _colour_of(*inside[_LAYERS:])


def transitions(box: Polyhedron, layers: list[Region], budget: Budget) -> dict[ColourPair, list[Polyhedron]]:
    """The box in disjoint cells. `layers` are the `colour_layers` before, then after."""
    found: dict[ColourPair, list[Polyhedron]] = {}
    is_small = sum(map(len, layers)) <= _MOST_MERGED
    for inside, shapes in overlay([OpenCell.of(box, region, ()) for region in layers], budget, is_small).items():
        found.setdefault(_pair_of(inside), []).extend(shapes)
    return found


@dataclass(frozen=True)
class MapComparison:
    """Points have a coordinate for each parameter of `after`."""

    before: MapData
    after: MapData

    def __post_init__(self) -> None:
        if set(self.before.parameters) != set(self.after.parameters):
            first, second = (", ".join(each.parameters) or "none" for each in (self.before, self.after))
            raise InputError(f"these maps have different parameters: {first} in one, and {second} in the other")
        for which, result in (("first", self.before), ("second", self.after)):
            if not result.judgements():
                raise InputError(f"the {which} map has no colours to compare", hint="give it a property with classify")
        if name := next((name for name, (low, high) in self.ranges.items() if low > high), None):
            raise InputError(f"these maps have no point in common: their ranges of '{name}' do not meet")

    @cached_property
    def ranges(self) -> Mapping[str, tuple[Fraction, Fraction]]:
        """The box that both maps have."""
        pairs = ((name, ends, self.before.ranges[name]) for name, ends in self.after.ranges.items())
        return {name: (max(new[0], old[0]), min(new[1], old[1])) for name, new, old in pairs}

    @cached_property
    def layers(self) -> list[Region]:
        return [region for result in (self.before, self.after) for region in colour_layers(result, tuple(self.ranges))]

    @cached_property
    def _within_box(self) -> Callable[[Piece], Piece]:
        return GoodRegion(MapData(self.ranges, ())).within_box

    @cached_property
    def _cells(self) -> dict[ColourPair, list[Polyhedron]] | None:
        """At least those in which the colour has changed. None if finding them takes too long."""
        layers = [tuple(dict.fromkeys(map(self._within_box, region))) for region in self.layers]
        if list(map(set, layers[:_LAYERS])) == list(map(set, layers[_LAYERS:])):
            return {}
        steps = _CUTTING_STEPS / 1.7 ** max(0, min(len(self.ranges), MOST_EXACT_PARAMETERS) - 2)
        box = polyhedron(len(self.ranges), box_piece(list(self.ranges.values())))
        try:
            return transitions(box, layers, Budget(steps, in_force()))
        except OverBudget:
            return None

    @property
    def is_exact(self) -> bool:
        return self._cells is not None

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        """One for each pair of different colours that occurs."""
        pairs = [(before, after) for after, before in itertools.permutations(COLOURS, 2)]
        if (cells := self._cells) is None:
            estimates = (Change(*pair, None, *self._estimate(pair)) for pair in pairs)
            return tuple(change for change in estimates if change.share)
        found = []
        for pair in filter(cells.__contains__, pairs):
            shapes = merge(cells[pair]) if len(cells[pair]) <= _MOST_MERGED else cells[pair]
            region = tuple(written(self._within_box(shape.constraints())) for shape in shapes)
            found.append(Change(*pair, region, *self._share(pair, shapes)))
        return tuple(found)

    def _share(self, pair: ColourPair, shapes: list[Polyhedron]) -> tuple[Fraction | float, tuple[float, float] | None]:
        whole = math.prod(high - low for low, high in self.ranges.values())
        if whole and len(self.ranges) <= MOST_EXACT_PARAMETERS:
            with suppress(OverBudget):
                budget = Budget(_VOLUME_STEPS)
                return sum((volume(shape, budget) for shape in shapes), Fraction(0)) / whole, None
        return self._estimate(pair)

    @cached_property
    def _samples(self) -> SamplePoints:
        return SamplePoints(list(self.ranges.values()))

    @cached_property
    def _sampled(self) -> list[dict[str, Any]]:
        """For each map and colour, which of some random points have it."""
        inside = list(map(self._samples.within, self.layers))
        return [
            dict(zip(COLOURS, (good & ~bad & ~out, bad & ~good & ~out, (good == bad) & ~out, out), strict=True))
            for good, bad, out in (inside[:_LAYERS], inside[_LAYERS:])
        ]

    def _estimate(self, pair: ColourPair) -> tuple[float, tuple[float, float]]:
        return estimated_share(self._sampled[0][pair[0]] & self._sampled[1][pair[1]])

    @cached_property
    def designs(self) -> list[tuple[Design, Design]]:
        """The design points of either map, each as it stands before and after."""
        named = {**self.before.annotations.designs, **self.after.annotations.designs}
        annotations = replace(self.after.annotations, designs=named)
        terrains = [Terrain(replace(result, annotations=annotations)) for result in (self.before, self.after)]
        return [(terrains[0].design(title), terrains[1].design(title)) for title in named]

    def differences(self) -> list[str]:
        """Lines that say how the models, constants, properties and boxes of the two maps differ."""
        before, after, lines = self.before, self.after, []
        if before.model_digest != after.model_digest:
            lines.append(
                "The models differ." if before.model == after.model else f"Model: {before.model}, then {after.model}"
            )
        old, new = (
            {**each.constants, **{n: number_text(v) for n, v in each.fixed.items()}} for each in (before, after)
        )
        lines += [
            f"{name}: {old.get(name, 'as in the model')}, then {new.get(name, 'as in the model')}"
            for name in {**old, **new}
            if old.get(name) != new.get(name)
        ]
        if before.properties == after.properties:
            lines += [f"Property: {text}" for text in after.properties]
        else:
            lines += [f"Property before: {text}" for text in before.properties]
            lines += [f"Property after: {text}" for text in after.properties]
        if dict(before.ranges) != dict(after.ranges):
            common = ", ".join(f"{name} in [{low}, {high}]" for name, (low, high) in self.ranges.items())
            lines.append(f"The boxes differ, so only their common part is compared: {common}")
        unfinished = (("first", before.stopped), ("second", after.stopped))
        return lines + [f"The {which} map is incomplete: stopped by {why}" for which, why in unfinished if why]

    def words(self) -> str:
        lines = self.differences()
        for before, after, region, share, interval in self.changes:
            heading = f"Became {after}, was {before} ({share_words(share, interval)}"
            if region and len(region) <= _MOST_SHOWN:
                lines += [f"{heading}):", *region_lines(region, list(self.ranges))]
            else:
                pieces = f", in {len(region):,} pieces, which --json lists" if region else ""
                lines.append(f"{heading}{pieces}), as at {self._example((before, after))}")
        lines.append(self._conclusion())
        lines += ["Design points:"] * bool(self.designs)
        lines += [f"  {new.label}: {old.outcome()}; now {new.outcome()}" for old, new in self.designs]
        return "\n".join(filter(None, lines))

    def _example(self, pair: ColourPair) -> str:
        """A point that has changed so, with as few digits as will do."""
        if members := (self._sampled[0][pair[0]] & self._sampled[1][pair[1]]).nonzero()[0].tolist():
            places = zip(self._samples.points[:, members[0]].tolist(), self.ranges.values(), strict=True)
            point = [low + Fraction(place) * (high - low) for place, (low, high) in places]
        else:
            assert self._cells
            piece = max(self._cells[pair], key=Polyhedron.affine_dimension).description()
            point = list(map(Fraction, deepest_point(len(self.ranges), piece) or ()))

        def has_changed_so(trial: list[Fraction]) -> bool:
            inside = [in_region(region, trial) for region in self.layers]
            return _pair_of(inside) == pair and in_piece(box_piece(list(self.ranges.values())), trial)

        shorter = ([round(value, digits) for value in point] for digits in range(10))
        chosen = next(filter(has_changed_so, shorter), point)
        return self.after.annotations.point_text(dict(zip(self.ranges, chosen, strict=True)))

    def _conclusion(self) -> str:
        if not self.is_exact:
            return "These maps are too large to compare exactly, so a very small change may have been missed."
        if not self.changes:
            return "No point has changed its colour."
        if all({change.before, change.after} != {"good", "bad"} for change in self.changes):
            return "No good point became bad, and no bad point good."
        return "" if any(change.before == "good" for change in self.changes) else "Every good point is still good."

    def __str__(self) -> str:
        return self.words()

    def document(self) -> dict[str, Any]:
        box, names = box_piece(list(self.ranges.values())), list(self.ranges)

        def texts(regions: list[Region | None]) -> list[list[str]] | None:
            pieces = tuple(piece + box for region in regions for piece in region or ())
            return region_texts(pieces, names) if self.is_exact else None

        return {
            "parameters": names,
            "box": {name: list(map(str, ends)) for name, ends in self.ranges.items()},
            "exact": self.is_exact,
            **{f"became_{c}": texts([each.region for each in self.changes if each.after == c]) for c in COLOURS},
            "changes": [
                {**each._asdict(), "region": texts([each.region]), "share": float(each.share)} for each in self.changes
            ],
            "designs": [{"before": old.document(), "after": new.document()} for old, new in self.designs],
        }
