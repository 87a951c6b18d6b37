"""The valuations for which a goal is reachable."""

from functools import cached_property, partial
from typing import Any

from pta.geometry.polyhedra.motion import shadow
from pta.model.evaluation import Evaluator, compile_expression
from pta.model.semantics import State
from synthesis.properties.candidates import Parent
from synthesis.properties.ledger import Example
from synthesis.properties.search import Search
from synthesis.properties.unmerging import trace_at


class Reachability(Search):
    has_native_twin = True

    @cached_property
    def _is_goal(self) -> Evaluator:
        return compile_expression(self.domain.goals[0])

    def place(self, state: State, zone: Any, parent: Parent) -> int:
        if state in self.known or not self._is_goal(state.environment()):
            return super().place(state, zone, parent)
        self.has_found = True
        if self.ledger.leads(part := shadow(zone.polyhedron, self.ledger.allowed.dimension)):
            retrace = partial(trace_at, self.domain, self.parents_of, parent)
            self.ledger.example = Example(part, self.trace_through(parent), retrace=retrace)
        return -1
