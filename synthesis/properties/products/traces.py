"""The product with a monitor of traces, for questions that no timing bears on."""

from collections.abc import Hashable, Iterable, Iterator

from pta.model import Model
from pta.model.semantics import Move, State, Step
from synthesis.properties.monitors import TraceMonitor
from synthesis.properties.products.watcher import Phase, Product, ProductState


class TraceProduct(Product):
    """Reaches `Phase.FOUND` by the traces on which the monitor finds what it looks for."""

    def __init__(self, monitor: TraceMonitor, model: Model, keep: Iterable[int]) -> None:
        super().__init__(model, keep)
        self._monitor = monitor

    def _after(self, memory: Hashable, base: State, step: Step | None) -> Iterator[State]:
        for later in self._monitor.read(memory, base, step):
            yield self.found(base) if later == self._monitor.found else self.paired(base, later)

    def first_moves(self, opening: ProductState) -> Iterable[Move]:
        targets = self._after(self._monitor.start, self.in_phase(opening.base, Phase.DURING), None)
        return [self.own_move(opening, (), target) for target in targets]

    def product_moves(self, state: ProductState) -> Iterator[Move]:
        for move in state.base.moves:
            if not move.targets():
                yield self.failing_move(state, move, ())
                continue
            for step in (step for step in move.steps if step.target.invariant is not None):
                for target in self._after(state.memory, step.target, step):
                    yield self.shared_move(state, step, (), target)
