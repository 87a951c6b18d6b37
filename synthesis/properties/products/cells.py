"""Conditions on clocks, as time meets them: the cells that they cut a state into, and where no step is left."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import mul

from pta.geometry.polyhedra import polyhedron
from pta.geometry.polyhedra.motion import Drift
from pta.geometry.regions import merge, subtract_all
from pta.linear import Constraint, Number, Piece, Region, constraint
from pta.model.cases import require_few_cases
from pta.model.evaluation import compile_cases
from pta.model.expressions import Expression, Operation, constant
from pta.model.operations import operation
from pta.model.properties import Deadlocked
from pta.model.semantics import Move, State

Direction = tuple[Number, ...]  # how fast each parameter and each clock changes while time passes
ClockCell = tuple[Piece, bool]  # and whether the condition holds in it


def direction_in(state: State) -> Direction:
    network = state.network
    return network.zeros if state.urgent else (*network.zeros[: len(network.parameters)], *state.rates)


def _directions_in(state: State) -> tuple[Direction, ...]:
    """Several, where a clock's rate lies in an interval."""
    still, clocks = state.network.zeros[: len(state.network.parameters)], range(len(state.network.clocks))
    return (state.network.zeros,) if state.urgent else tuple((*still, *rates) for rates in state.directions(clocks))


def slope(face: Constraint, direction: Direction) -> Number:
    rate: Number = sum(map(mul, face.coefficients, direction))
    return rate


def _sides(piece: Iterable[Constraint]) -> Piece:
    return tuple(dict.fromkeys(side.reduced() for part in piece for side in part.inequalities()))


@lru_cache(maxsize=1 << 12)
def cells_of(region: Region) -> tuple[ClockCell, ...]:
    """Convex cells that do not overlap and fill the space, each inside the region or outside it.

    They are the leaves of a tree of cuts. So two cells start with the same faces, up to the one that parts them.
    """

    def split(cell: Piece, pieces: list[Piece]) -> Iterator[ClockCell]:
        if cell and pieces:
            shape = polyhedron(len(cell[0].coefficients), cell)
            possible = (piece for piece in pieces if not shape.where(*piece).is_empty())
            pieces = [tuple(face for face in piece if not shape.entails(face)) for piece in possible]
        if not pieces or () in pieces:
            yield cell, bool(pieces)
        else:
            for side in (pieces[0][0], pieces[0][0].negated()):
                yield from split((*cell, side), pieces)

    cells = []
    for cell in split((), [_sides(piece) for piece in region]):
        cells.append(cell)
        require_few_cases(len(cells), None)
    return tuple(cells)


def with_ends(cell: Piece, direction: Direction) -> Piece:
    """A cell, with the moments at which time enters and leaves it."""
    return tuple(face._replace(relation=">=") if slope(face, direction) else face for face in cell)


@lru_cache(maxsize=1 << 12)
def crossing(source: Piece, target: Piece, invariant: Piece, direction: Direction) -> Piece | None:
    """The moments at which time passes from one cell straight into another, if it can."""
    parting = next(ours for ours, theirs in zip(source, target, strict=False) if ours != theirs)
    if slope(parting, direction) >= 0:
        return None
    if parting.relation == ">":  # the moment is the first of the target
        return target
    # It is the last of the source, and time must be able to go on from there within the target.
    onward = ((face, slope(face, direction)) for face in _sides(target + invariant))
    return source + tuple(face._replace(relation=">" if rate < 0 else ">=") if rate else face for face, rate in onward)


def _awaiting(enabled: Piece, direction: Direction) -> Piece:
    """Where a piece holds now or after some delay. This eliminates the delay, as Fourier and Motzkin do."""
    faces = [(face, slope(face, direction)) for face in _sides(enabled)]
    found = [face for face, rate in faces if rate <= 0]
    for first, rise in (pair for pair in faces if pair[1] > 0):
        for last, fall in (pair for pair in faces if pair[1] < 0):
            pairs = zip((*first.coefficients, first.constant), (*last.coefficients, last.constant), strict=True)
            *coefficients, rest = [late * rise - early * fall for early, late in pairs]
            found.append(constraint(coefficients, rest, ">" if ">" in (first.relation, last.relation) else ">="))
    return tuple(face for face in found if any(face.coefficients) or not face.holds(()))


def _rejoined(pieces: Iterable[Piece]) -> list[Piece]:
    """The same union, with two pieces made one wherever they differ only in which side of one face they take.

    A broadcast is cut in two by each receiver that has a clock guard, though it is enabled on both sides.
    """
    joined = {frozenset(_sides(piece)) for piece in pieces}
    for face in sorted({face for piece in joined for face in piece}):
        opposite = face.negated()
        for piece in [piece for piece in joined if face in piece and opposite not in piece]:
            if (other := piece - {face} | {opposite}) in joined:
                joined -= {piece, other}
                joined.add(piece - {face})
    return [tuple(sorted(piece)) for piece in joined]


def _each_deadline_has_a_way_out(invariant: Piece, direction: Direction, ways_out: Sequence[Piece]) -> bool:
    """Whether every delay ends at a face of the invariant, and one way out covers each such face. Then no run is stuck.

    It spares dividing the invariant by the order of its deadlines, which can give exponentially many parts.
    """
    deadlines = [side for side in _sides(invariant) if slope(side, direction) < 0]
    if not deadlines or any(side.relation == ">" for side in deadlines):
        return False
    ends = (polyhedron(len(direction), (*invariant, side._replace(relation="="))) for side in deadlines)
    return all(any(all(map(end.entails, way)) for way in ways_out) for end in ends)


@lru_cache(maxsize=1 << 14)
def _stuck(invariant: Piece, cases: frozenset[Piece], directions: tuple[Direction, ...]) -> Region:
    whole, enabled = polyhedron(len(directions[0]), invariant), _rejoined(cases)
    if len(directions) == 1:
        ways_out = [_awaiting(invariant + piece, directions[0]) for piece in enabled]
        if _each_deadline_has_a_way_out(invariant, directions[0], ways_out):
            return ()
    else:
        backwards = Drift([tuple(-rate for rate in direction) for direction in directions])
        parts = (whole.where(*piece) for piece in enabled)
        ways_out = [backwards.apply(part).constraints() for part in parts if not part.is_empty()]
    ways_out.sort(key=lambda way: (len(way), way))
    return tuple(part.constraints() for part in merge(subtract_all(whole, ways_out)))


def stuck_in(state: State, moves: Sequence[Move]) -> Region:
    """Where none of the moves can be taken, now or after any delay."""
    enabled = frozenset(piece for move in moves for piece in move.enabled_in)
    return () if () in enabled else _stuck(state.invariant or (), enabled, _directions_in(state))


def reads_deadlock(condition: Expression) -> bool:
    return any(isinstance(node, Deadlocked) for node in condition.walk())


def assuming_deadlock(node: Expression, deadlocked: bool) -> Expression:
    if isinstance(node, Deadlocked):
        return constant(deadlocked)
    if isinstance(node, Operation) and reads_deadlock(node):
        return operation(
            node.operator, [assuming_deadlock(operand, deadlocked) for operand in node.operands], node.place
        )
    return node


def compile_region(condition: Expression) -> Callable[[State, str | None], Region]:
    """Where a condition holds in a state that was entered by some action."""
    if not reads_deadlock(condition):
        cases = compile_cases(condition)
        return lambda state, action: cases(state.environment(action))
    when_stuck, when_free = (compile_region(assuming_deadlock(condition, value)) for value in (True, False))

    def region(state: State, action: str | None) -> Region:
        stuck_cases, free_cases = when_stuck(state, action), when_free(state, action)
        if stuck_cases == free_cases:
            return stuck_cases
        stuck = stuck_in(state, state.moves)
        free = [cell for cell, inside in cells_of(stuck) if not inside] if free_cases else []
        return (
            *(where + case for where in stuck for case in stuck_cases),
            *(where + case for where in free for case in free_cases),
        )

    return region
