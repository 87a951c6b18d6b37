"""Estimates and bounds in words, with the digits that they deserve."""

import math


def _rounded(value: float, width: float, direction: int = 0) -> str:
    """With the digits that the interval's width justifies. A bound is rounded outwards."""
    if not math.isfinite(value) or not 0 < width < math.inf:
        return f"{value:.6g}"
    unit = 10.0 ** (math.floor(math.log10(width)) - 2)
    if value and abs(value) < 10 * unit:
        unit = 10.0 ** (math.floor(math.log10(abs(value))) - 1)
    unit = max(unit, 10.0 ** (math.floor(math.log10(abs(value) or unit)) - 11))  # no finer than the digits shown
    whole = (round, math.ceil, math.floor)[direction](value / unit - direction * 1e-9)
    return f"{whole * unit:.12g}"


def estimate_text(value: float | None, interval: tuple[float, float]) -> str:
    low, high = interval
    if low == high:
        return f"{low:.10g}"
    ends = f"[{_rounded(low, high - low, -1)}, {_rounded(high, high - low, 1)}]"
    return f"in {ends}" if value is None else f"{_rounded(value, high - low)} in {ends}"
