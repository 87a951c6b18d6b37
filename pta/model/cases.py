"""Conditions on clocks that are not convex, as lists of convex cases. No geometry is needed, so a case may be empty."""

from collections.abc import Iterable

from pta.errors import InputError, Place
from pta.linear import Piece

MOST_CASES = 4096


def require_few_cases(count: int, place: Place | None) -> None:
    if count > MOST_CASES:
        raise InputError(f"the clock constraints of this step fall into more than {MOST_CASES} convex cases", place)


def contradicts_itself(piece: Piece) -> bool:
    """Whether a constraint is plainly false, or two bound one sum in ways that exclude each other."""
    sides = [side for part in piece for side in part.inequalities()]
    for side in sides:
        opposite = side.mirrored(">=").coefficients
        for other in sides:
            if other.coefficients == opposite:
                room = side.constant + other.constant
                if room < 0 or (room == 0 and ">" in (side.relation, other.relation)):
                    return True
    return False


def outside(piece: Piece, others: Iterable[Piece], place: Place | None = None) -> list[Piece]:
    """The part of a piece in which none of the others holds, as cases that do not overlap."""
    cases = [piece]
    for other in others:
        remaining = []
        for case in cases:
            if contradicts_itself(case + other):
                remaining.append(case)
                continue
            for side in (side for part in other for side in part.inequalities()):
                if not contradicts_itself(beyond := (*case, side.negated())):
                    remaining.append(beyond)
                    case += (side,)
        require_few_cases(len(remaining), place)
        cases = remaining
    return cases
