"""What a step does to the clocks, as affine forms over the parameters and then the clocks."""

from pta.linear import Constraint, Number, constraint

Form = tuple[Number, ...]  # coefficients, then the constant
Resets = tuple[tuple[int, Form], ...]  # simultaneous: each form reads the clocks before the step


def before_resets(part: Constraint, resets: Resets, first_clock: int) -> Constraint:
    """What must hold before the resets for a constraint to hold after them."""
    used = [(clock, form) for clock, form in resets if part.coefficients[first_clock + clock]]
    if not used:
        return part
    numbers: list[Number] = [*part.coefficients, part.constant]
    for clock, _ in used:
        numbers[first_clock + clock] = 0
    for clock, form in used:
        if any(form):
            factor = part.coefficients[first_clock + clock]
            numbers = [number + factor * other for number, other in zip(numbers, form, strict=True)]
    return constraint(numbers[:-1], numbers[-1], part.relation)
