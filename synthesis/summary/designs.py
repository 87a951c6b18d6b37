"""One point of a map, judged as a design: its verdict, its margins, and what limits them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from pta.errors import InputError, unknown_name
from pta.linear import Point, Region, in_piece, in_region, number_text
from pta.model.annotations import Annotations, Tolerance
from pta.model.valuations import Valuation, exact_number, exact_point
from synthesis.results import MapData
from synthesis.summary.distances import Length, Nearest
from synthesis.summary.margins import Gauge, GivenTolerances, Margin, RegionResult, as_tolerances
from synthesis.summary.region import GoodRegion
from synthesis.summary.timelocks import timelock_parts
from synthesis.summary.wording import (
    distance_text,
    length_words,
    margin_document,
    margin_lines,
    margin_words,
    point_document,
)

Standing = Literal["good", "bad", "undecided", "excluded", "outside the box"]


class Terrain:
    """What a map, or a region from `synthesize`, knows about each point. In a region, good means inside it."""

    def __init__(self, result: MapData | RegionResult, region: GoodRegion | None = None) -> None:
        self.map = result if isinstance(result, MapData) else None
        self.annotations = self.map.annotations if self.map else Annotations()
        self._is_rest_bad = False
        if isinstance(result, MapData):
            self.gauge, self.bad = (region or GoodRegion(result)).gauge, result.region("bad")
        else:
            self.gauge, self.bad, self._is_rest_bad = Gauge.of_region(result), (), result.soundness == "exact"
        self.order = tuple(dict.fromkeys([*(self.map.order if self.map else ()), *self.gauge.names]))

    def standing(self, point: Point) -> Standing:
        if not in_piece(self.gauge.box, point):
            return "outside the box"
        if self.gauge.holds(point):
            return "good"
        if self.map and in_region(self.map.excluded, point):
            return "excluded"
        is_bad = self._is_rest_bad or (in_region(self.bad, point) and not in_region(self.gauge.parts, point))
        return "bad" if is_bad else "undecided"

    def named(self, point: Point) -> dict[str, Fraction]:
        """In the order of the box."""
        values = self.gauge.named(point)
        return {name: values[name] for name in self.order}

    def design(self, point: Valuation | str, tolerances: GivenTolerances | None = None) -> "Design":
        """`point` gives a value to each parameter, or is the name of one of the box's design points."""
        names, title = self.gauge.names, None
        if isinstance(point, str):
            if point not in self.annotations.designs:
                raise unknown_name("design", point, self.annotations.designs)
            title, point = point, self.annotations.designs[point]
        fixed = self.map.fixed if self.map else {}
        for name in fixed.keys() & point.keys():
            if exact_number(point[name], name) != fixed[name]:
                raise InputError(f"this map holds only for {name} = {number_text(fixed[name])}")
        exact = exact_point({name: value for name, value in point.items() if name not in fixed}, names)
        return Design(self, exact, as_tolerances(tolerances, names) or self.annotations.tolerances, title)

    def designs(self, tolerances: GivenTolerances | None = None) -> list["Design"]:
        """The design points that the box names."""
        return [self.design(title, tolerances) for title in self.annotations.designs]


@dataclass(frozen=True)
class Design:
    terrain: Terrain
    point: Point
    tolerances: Mapping[str, Tolerance]
    title: str | None = None

    @cached_property
    def standing(self) -> Standing:
        return self.terrain.standing(self.point)

    @property
    def verdict(self) -> Literal["good", "bad", "unknown"]:
        return self.standing if self.standing == "good" or self.standing == "bad" else "unknown"

    @cached_property
    def margin(self) -> Margin | None:
        return self.terrain.gauge.margin(self.point)

    @cached_property
    def relative_margin(self) -> Margin | None:
        """In multiples of the tolerances, if there are any."""
        return self.terrain.gauge.margin(self.point, self.tolerances) if self.tolerances else None

    @cached_property
    def nearest_bad(self) -> Nearest:
        """It may lie farther than the margin, which undecided points limit too."""
        if self.standing == "bad":
            return Nearest(Fraction(0), self.point)
        if self.margin is not None and (limit := self._limit(self.margin)) and limit[1] == "bad":
            return Nearest(self.margin.distance, limit[0])
        return self._nearest_in(self.terrain.bad)

    @cached_property
    def nearest_good(self) -> Nearest:
        found = self._nearest_in(self.terrain.gauge.parts)
        return found if found.point is not None and self.terrain.gauge.holds(found.point) else Nearest(math.inf)

    @property
    def has_timelock(self) -> bool:
        parts = timelock_parts(self.terrain.map) if self.terrain.map else ()
        return any(in_piece(part.constraints, self.point) for part in parts)

    def _nearest_in(self, region: Region) -> Nearest:
        if self.standing == "outside the box":
            return Nearest(math.inf)
        return self.terrain.gauge.nearest_in(region, self.point)

    def _limit(self, margin: Margin) -> tuple[Point, Standing] | None:
        """The point that sets a margin, and why it is not good."""
        point = margin.nearest and tuple(margin.nearest.values())
        return (point, self.terrain.standing(point)) if point else None

    def limit_words(self, margin: Margin) -> str:
        limit = self._limit(margin)
        return f"{self.place_words(limit[0])} is {limit[1]}" if limit else "the search for its limit was cut short"

    def place_words(self, point: Point) -> str:
        return self.terrain.annotations.point_text(self.terrain.named(point)) or "the model"

    @property
    def label(self) -> str:
        return f"{self.title} ({self.place_words(self.point)})" if self.title else self.place_words(self.point)

    def outcome(self) -> str:
        """The verdict and the margins, in a few words."""
        margins = (each for each in (self.margin, self.relative_margin) if each is not None)
        room = " or ".join(
            dict.fromkeys(margin_words(m, self.terrain.annotations, self.terrain.order) for m in margins)
        )
        return f"{self._standing_words()}{f', margin {room}' if room else ''}"

    def _standing_words(self) -> str:
        if self.standing == "excluded":
            return "excluded by the model's initial constraint"
        return self.standing + ", but a timelock is reachable" * self.has_timelock

    def lines(self) -> list[str]:
        annotations, names = self.terrain.annotations, self.terrain.order
        lines = [f"{self.label}: {self._standing_words()}"]

        def nearest(kind: str, found: Nearest) -> list[str]:
            if found.point is None or found.point == self.point:
                return []
            distance = length_words(found.distance, annotations, names)
            return [f"Nearest {kind} point, at a distance of {distance}: {self.place_words(found.point)}"]

        if self.margin is None:
            return lines + nearest("good", self.nearest_good) + nearest("bad", self.nearest_bad)
        lines += margin_lines(self.margin, annotations, names)
        if self.relative_margin is not None:
            lines += margin_lines(self.relative_margin, annotations, names)
            lines.append("Tolerances: " + ", ".join(map(self._tolerance_words, names)))
        lines += ["Each parameter alone:", *self._table(self.margin)] if names else []
        if (limit := self._limit(self.margin)) and limit[1] != "bad":
            lines += nearest(limit[1], Nearest(self.margin.distance, limit[0]))
        return lines + nearest("bad", self.nearest_bad)

    def _tolerance_words(self, name: str) -> str:
        if (tolerance := self.tolerances.get(name)) is None:
            return f"{name} stays"
        amount = str(tolerance) if tolerance.is_percentage else self.terrain.annotations.quantity(name, str(tolerance))
        return f"{name} by {amount}"

    def _table(self, margin: Margin) -> list[str]:
        def room(name: str, distance: Length, sign: int) -> str:
            quantity, end = self.terrain.annotations.quantity, self.terrain.gauge.end(name, sign)
            if distance < math.inf:
                return f"by {quantity(name, distance_text(distance))}"
            return "without limit" if end is None else f"to the box's edge at {quantity(name, number_text(end))}"

        rows = [
            (name, f"down {room(name, margin.alone[name].down, -1)}", f"up {room(name, margin.alone[name].up, 1)}")
            for name in self.terrain.order
        ]
        first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
        return [f"  {name:{first}}   {down:{second}}   {up}" for name, down, up in rows]

    def document(self) -> dict[str, Any]:
        def nearest(found: Nearest) -> dict[str, Any] | None:
            if found.point is None:
                return None
            return {"distance": str(found.distance), "point": point_document(self.terrain.named(found.point))}

        rooms = self.margin.alone.items() if self.margin is not None else None
        return {
            "design": self.title,
            "point": point_document(self.terrain.named(self.point)),
            "verdict": self.verdict,
            "standing": self.standing,
            "timelock_reachable": self.has_timelock,
            **margin_document(self.margin),
            "alone": None
            if rooms is None
            else {name: {"down": str(down), "up": str(up)} for name, (down, up) in rooms},
            "tolerances": {name: str(tolerance) for name, tolerance in self.tolerances.items()},
            "relative": None if self.relative_margin is None else margin_document(self.relative_margin),
            "nearest_bad": nearest(self.nearest_bad),
            "nearest_good": None if self.standing == "good" else nearest(self.nearest_good),
        }
