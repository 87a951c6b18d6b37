"""The sets of a backward analysis as polyhedra over the parameters and all the clocks, for any linear model."""

from collections.abc import Hashable

from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.motion import Drift, shadow
from pta.geometry.regions import subtract
from pta.linear import Piece
from pta.model.resets import before_resets
from pta.model.semantics import State, Step
from pta.runtime.limits import Limits
from pta.zones.domain import Domain, Zone
from pta.zones.sets import Focus, Sets

_WORK = 5  # an operation here costs about as much as this many on matrices


class PolyhedronSets(Sets):
    def __init__(self, domain: Domain, timer: int | None, limits: Limits) -> None:
        super().__init__(domain, timer, limits, Focus.SCOPE)
        self._domain, self._kept = domain, len(self.network.parameters)
        clocks = (0,) * len(self.network.clocks)
        faces = self.scope.area.polyhedron.constraints()
        self._scope = Polyhedron(
            self.network.dimension, [f._replace(coefficients=f.coefficients + clocks) for f in faces]
        )
        self._meets: dict[tuple[Polyhedron, Polyhedron], Polyhedron | None] = {}
        self._befores: dict[object, Polyhedron | None] = {}
        self._pasts: dict[object, Polyhedron] = {}

    def whole(self, state: State, zone: Zone) -> Polyhedron:
        return self._scope.where(*self._domain.constraints(state, zone))

    def where(self, state: State, part: Polyhedron, piece: Piece) -> Polyhedron | None:
        self.spend(_WORK)
        if not (cuts := [face for face in piece if not part.entails(face)]):
            return part
        narrowed = part.where(*cuts)
        return None if narrowed.is_empty() else narrowed

    def meet(self, first: Polyhedron, second: Polyhedron) -> Polyhedron | None:
        key = (first, second)
        if key not in self._meets:
            self.spend(_WORK)
            common = (
                first if second.includes(first) else second if first.includes(second) else first.intersection(second)
            )
            self._meets[key] = None if common.is_empty() else common
        return self._meets[key]

    def minus(self, first: Polyhedron, second: Polyhedron) -> list[Polyhedron]:
        self.spend(_WORK)
        return subtract(first, second.constraints())

    def before(self, part: Polyhedron, step: Step, target: Polyhedron) -> Polyhedron | None:
        key = (part, step.resets, target)
        if key not in self._befores:
            needs = tuple(before_resets(face, step.resets, self._kept) for face in target.constraints())
            self._befores[key] = self.where(step.move.source, part, needs)
        return self._befores[key]

    def past(self, state: State, part: Polyhedron, whole: Polyhedron) -> Polyhedron:
        if part is whole or state.urgent:
            return part
        key = (part, whole, state.stated_rates)
        if key not in self._pasts:
            directions = state.directions(range(len(self.network.clocks)))
            backwards = [(*[0] * self._kept, *[-rate for rate in rates]) for rates in directions]
            self._pasts[key] = self.meet(whole, Drift(backwards).apply(part)) or part
        return self._pasts[key]

    def includes(self, outer: Polyhedron, inner: Polyhedron) -> bool:
        self.spend(1)
        return outer is inner or outer.includes(inner)

    def extent(self, part: Polyhedron) -> int:
        return part.affine_dimension()

    def fingerprint(self, part: Polyhedron) -> Hashable:
        return part.affine_dimension()

    def valuations(self, part: Polyhedron) -> Piece:
        sides = (side for face in shadow(part, self._kept).constraints() for side in face.inequalities())
        return tuple(side for side in sides if not self.scope.truth(side))

    def starts(self, part: Polyhedron) -> Piece | None:
        first = self.where(self.network.initial, part, self.network.start or ())
        return self.valuations(first) if first else None

    def constraints(self, state: State, part: Polyhedron) -> Piece:
        return part.constraints()
