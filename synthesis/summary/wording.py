"""Points and margins, in words and as JSON."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pta.linear import Constraint, Region, number_text
from pta.model.annotations import Annotations
from synthesis.results import MapData
from synthesis.summary.distances import Length
from synthesis.summary.margins import Margin
from synthesis.summary.volume import CONFIDENCE

_DIGITS = 5
PRINTED_PIECES = 8


def distance_text(number: Length) -> str:
    """Exactly if that is short to read, and otherwise rounded towards zero, so that no room is claimed in excess."""
    if number == math.inf:
        return "unlimited"
    exact = Fraction(number)
    if "/" not in (text := number_text(exact)) and (exact.denominator == 1 or len(text.lstrip("0.")) <= _DIGITS + 2):
        return text
    magnitude = math.floor(math.log10(abs(exact.numerator)) - math.log10(exact.denominator))
    step = Fraction(10) ** (magnitude + 1 - _DIGITS)
    return f"about {float(math.trunc(exact / step) * step):.{_DIGITS}g}"


def length_words(distance: Length, annotations: Annotations, names: Sequence[str], is_relative: bool = False) -> str:
    """A move of all the parameters has a unit only if they share one."""
    text = distance_text(distance)
    if distance == math.inf:
        return text
    if is_relative:
        return f"{text} times the tolerances"
    return annotations.quantity(names[0], text) if len({annotations.units.get(name) for name in names}) == 1 else text


def margin_words(margin: Margin, annotations: Annotations, names: Sequence[str]) -> str:
    words = length_words(margin.distance, annotations, names, margin.is_relative)
    return words if margin.exact else f"at least {words.removeprefix('about ')}"


def margin_lines(margin: Margin, annotations: Annotations, names: Sequence[str]) -> list[str]:
    if margin.distance == math.inf:
        meaning = "no move within the box leaves the good region"
    elif margin.distance:
        meaning = "the point stays good while each parameter moves by less than that"
    else:
        meaning = "the least move may leave the good region"
    heading = "Relative margin" if margin.is_relative else "Margin"
    lines = [f"{heading}: {margin_words(margin, annotations, names)}; {meaning}"]
    if margin.edge < margin.distance:
        edge = length_words(margin.edge, annotations, names, margin.is_relative)
        lines.append(f"The edge of the box is nearer, at {edge}. Nothing is known beyond it.")
    if margin.doubt and not margin.is_relative:
        lines.append(f"This margin is read off the map's colours, and {margin.doubt}.")
    return lines


def share_words(share: Fraction | float, interval: tuple[float, float] | None) -> str:
    if interval:
        low, high = math.floor(interval[0] * 1000) / 10, math.ceil(interval[1] * 1000) / 10
        return f"an estimated {low:g}% to {high:g}% of the box, at {CONFIDENCE:.0%} confidence"
    if share in (0, 1):
        return "almost all of the box" if share else "too thin to have a volume"
    percent = float(share) * 100
    return f"{'over 99.9' if percent > 99.9 else f'{percent:.3g}'}% of the box"


def percent_text(share: Fraction | float) -> str:
    """With the digits that a sample of points can give."""
    return f"{float(share) * 100:.{0 if 0.095 < share < 0.985 else 1 if share > 0.00095 else 2}f}%"


def _decimal_text(face: Constraint, names: Sequence[str]) -> str:
    """Scaled so that one parameter stands alone, if the other numbers then have short decimals."""
    numbers = [*face.coefficients, face.constant]

    def written_over(divisor: int) -> str:
        # `Constraint.text` prints whatever numbers it is given, and decimals print as they are written.
        *slopes, constant = (Decimal(number_text(Fraction(number, divisor))) for number in numbers)
        return Constraint(tuple(slopes), constant, face.relation).text(names)  # type: ignore[arg-type]

    divisors = [c for c in face.coefficients if c and all("/" not in number_text(Fraction(n, c)) for n in numbers)]
    alone = [divisor for divisor in divisors if sum(number * divisor > 0 for number in numbers) == 1]
    return min((written_over(abs(divisor)) for divisor in alone or divisors), key=len, default=face.text(names))


def region_lines(region: Region, names: Sequence[str], decimals: bool = False) -> list[str]:
    write = _decimal_text if decimals else Constraint.text
    pieces = [" & ".join(write(face, names) for face in piece) or "the whole box" for piece in region[:PRINTED_PIECES]]
    lines = [f"  {'or' if index else '  '} {piece}" for index, piece in enumerate(pieces)]
    more = len(region) - len(pieces)
    return lines + [f"  or one of {more:,} more, which --json lists"] * bool(more)


def doubt_words(result: MapData) -> str | None:
    """What a good colour does not promise. None if it holds at every point."""
    if result.reach is None:
        return "those hold only at the points that were tested"
    if not (audit := result.audit) or not audit.good:
        return None
    whole = "the box" if audit.of == "box" else "the good region"
    return f"by the audit up to {audit.good * 100:.3g}% of {whole} may be wrongly good, even nearby"


def point_document(point: Mapping[str, Fraction] | None) -> dict[str, str] | None:
    return None if point is None else {name: str(value) for name, value in point.items()}


def margin_document(margin: Margin | None) -> dict[str, Any]:
    """Exact numbers are strings, and an unlimited distance is `"inf"`."""
    if margin is None:
        return {"margin": None, "margin_exact": False, "edge": None, "nearest": None}
    return {
        "margin": str(margin.distance),
        "margin_exact": margin.exact,
        "edge": str(margin.edge),
        "nearest": point_document(margin.nearest),
    }
