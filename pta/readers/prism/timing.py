"""Where clocks and timing parameters may stand in a `pta`."""

from pta.errors import InputError, Place
from pta.model.expressions import COMPARISONS, Clock, Constant, Expression, Operation, Parameter, Variable
from pta.readers.linearity import nonlinear_part
from pta.readers.prism.names import PrismNames


class TimingRules:
    """Checks each expression of a model, and notes which parameters occur. An untimed model has only one rule."""

    def __init__(self, names: PrismNames) -> None:
        self.names = names
        self.used: set[int] = set()
        self._meet_clocks: set[int] = set()
        self._clockless: dict[Parameter, Place] = {}

    def discrete(self, expression: Expression, place: Place) -> Expression:
        """A weight, a reward, or the new value of a variable."""
        if not self.names.timed:
            self.names.forbid_counts(expression, place)
        elif not isinstance(expression, Constant):
            self.names.forbid_parameters(expression, place)
            _forbid_clocks(expression, place)
        return expression

    def reset(self, expression: Expression, place: Place) -> Expression:
        """The new value of a clock."""
        if not isinstance(expression, Constant):
            _forbid_clocks(expression, place)
            self._linear(expression, place)
            self._meet_clocks.update(part.index for part in expression.walk() if isinstance(part, Parameter))
            self.used |= self._meet_clocks
        elif expression.value < 0:
            raise InputError("a clock cannot be set to a negative value", place)
        return expression

    def condition(self, expression: Expression, place: Place) -> Expression:
        """A guard, an invariant or a label."""
        if not self.names.timed:
            self.names.forbid_counts(expression, place)
            return expression
        for comparison in expression.walk():
            if not isinstance(comparison, Operation) or comparison.operator not in COMPARISONS:
                continue
            if comparison.operands[0].type == "bool":
                continue
            where = comparison.place or place
            parts = list(comparison.walk())
            for side in comparison.operands:
                self._linear(side, where)
            for parameter in (part for part in parts if isinstance(part, Parameter)):
                self.used.add(parameter.index)
                if any(isinstance(part, Clock) for part in parts):
                    self._meet_clocks.add(parameter.index)
                elif self.names.parameters[parameter.index] not in self.names.requested:
                    if any(isinstance(part, Variable) for part in parts):
                        raise self.names.not_a_parameter(parameter, where)
                    self._clockless.setdefault(parameter, where)
        return expression

    def finish(self) -> None:
        for parameter, place in self._clockless.items():
            if parameter.index not in self._meet_clocks:
                raise self.names.not_a_parameter(parameter, place)

    def _linear(self, term: Expression, place: Place) -> None:
        if part := nonlinear_part(term):
            self.names.forbid_parameters(part, part.place or place)
            raise InputError("a constraint on clocks must be linear", part.place or place)


def _forbid_clocks(expression: Expression, place: Place) -> None:
    if any(isinstance(part, Clock) for part in expression.walk()):
        raise InputError("a clock can be read only in a guard or an invariant", place)
