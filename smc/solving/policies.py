"""The greatest or the least expected total of gains in every state, by policy iteration.

In doubles no solver is trusted. A vector that Bellman's operator does not raise bounds the total from above, and one
that it does not lower bounds it from below. Solving with slightly greater and slightly smaller gains proposes the two,
and one step of the operator, with its rounding counted, checks each.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from pta.elimination import solve_chain
from smc.solving.graphs import EPSILON, RATIONAL_COST, DecisionGraph, Enclosure, Mask, Numbers, ends_of, spans
from smc.steady.equations import SparseMatrix, Vector, linear_solvers
from smc.steady.states import Indices

_SWEEPS = 30  # of value iteration between two policies, which carry an improvement further
_MOST_POLICIES, _MOST_REFINEMENTS = 500, 6
_MOST_FILL, _MOST_CYCLES = 3e7, 20_000  # of factors; and the independent cycles in one component that is factored
_SMALLEST = 1e-290  # Below this, doubles lose digits.
# By how much the gains are changed, in roundings: of each state's own value, and of the greatest value.
_MARGINS = ((4, 0), (400, 0), (400, 1e-12), (400, 4), (4e4, 400), (4e6, 4e4))


def optimal_total(graph: DecisionGraph, moving: Mask, choices: Mask, gains: Numbers, maximise: bool) -> Enclosure:
    """What a run gains with these choices while it is in `moving`. No gain is negative.

    Only schedulers that surely leave `moving` count, and each state must have one. If `maximise`, no scheduler may be
    able to gain without end.
    """
    zeros = np.zeros(graph.size, graph.weights.dtype)
    choices = choices & moving[graph.owners]
    moving = moving & graph.reaching(graph.best(choices & (gains > 0), True), choices)
    if not moving.any():
        return Enclosure(zeros, zeros)
    nodes, quotient, own_gains = _quotient(graph, moving, choices & moving[graph.owners], gains)
    search = _PolicySearch(quotient, maximise)
    if graph.is_exact:
        values = search.solve(own_gains, 0)[nodes]
        return Enclosure(values, values)
    with np.errstate(all="ignore"):
        low, high = search.bounds(own_gains)
    return Enclosure(low[nodes], high[nodes])


def _quotient(
    graph: DecisionGraph, moving: Mask, choices: Mask, gains: Numbers
) -> tuple[Indices, DecisionGraph, Numbers]:
    """Without self-loops, with one node for each end component that gains nothing, and a last for all that stays."""
    nodes = np.cumsum(moving) - 1
    if not graph.is_chain:
        labels = graph.end_components(choices & (gains == 0))[0][moving]
        _, firsts, members = np.unique(labels, return_index=True, return_inverse=True)
        nodes[moving] = np.argsort(np.argsort(firsts))[members]  # in the order of the states, which solvers like
    last = int(nodes[moving].max()) + 1
    nodes[~moving] = last
    rows = np.flatnonzero(choices)
    rows = rows[np.argsort(nodes[graph.owners[rows]], kind="stable")]
    entries, row_of = spans(graph.ends, rows), np.repeat(np.arange(len(rows)), graph.degrees[rows])
    leaves = nodes[graph.targets[entries]] != nodes[graph.owners[rows]][row_of]
    entries, lengths = entries[leaves], np.bincount(row_of[leaves], minlength=len(rows))
    rows, lengths = rows[lengths > 0], lengths[lengths > 0]
    sums = np.add.reduceat(graph.weights[entries], ends_of(lengths)[:-1])
    owners, targets = np.append(nodes[graph.owners[rows]], last), np.append(nodes[graph.targets[entries]], last)
    weights = np.append(graph.weights[entries] / np.repeat(sums, lengths), 1)
    quotient = DecisionGraph(owners, ends_of(np.append(lengths, 1)), targets, weights, graph.budget)
    quotient.rounding += 2 * graph.rounding
    return nodes, quotient, np.append(gains[rows] / sums, 0)


class _PolicySearch:
    """The last state of the graph stays, and has the value 0. `_policy` always leads there."""

    def __init__(self, graph: DecisionGraph, maximise: bool) -> None:
        self._graph, self._maximise = graph, maximise
        self._policy: Indices = np.arange(graph.size)
        if not graph.is_chain:
            turns = graph.distances(self._policy == graph.size - 1, np.ones(len(graph.owners), bool))
            nearest = np.minimum.reduceat(turns[graph.targets], graph.ends[:-1])
            self._policy = self._taking(nearest, graph.best(nearest, False))
        self._equations: _PolicyEquations | None = None

    def _taking(self, offers: Numbers, best: Numbers) -> Indices:
        """The first choice of each state that offers the best."""
        numbers = np.arange(len(offers))
        return self._graph.best(np.where(offers == best[self._graph.owners], numbers, len(offers) - 1), False)

    def bounds(self, gains: Vector) -> Enclosure:
        graph, rounding = self._graph, self._graph.rounding
        values = np.nan_to_num(np.abs(self.solve(gains, 0.0)), posinf=0.0)
        found = {}
        for side in (-1, 1):
            for own, greatest in _MARGINS:
                margin = rounding * (own * values + greatest * values.max()) + _SMALLEST
                margin[-1] = 0.0
                bound = np.maximum(self.solve(gains + side * margin[graph.owners], margin / 8), 0.0)
                step = graph.best(gains + graph.means(bound), self._maximise) * (1 + side * rounding)
                if np.isfinite(bound).all() and (side * (bound - step) >= 0).all():
                    found[side] = bound
                    break
        return Enclosure(
            found.get(-1, np.zeros(graph.size)), found.get(1, np.append(np.full(graph.size - 1, np.inf), 0))
        )

    def solve(self, gains: Numbers, tolerance: Vector | float) -> Numbers:
        """A choice replaces another only if it is better by more than the tolerance and the rounding."""
        graph, sign, count = self._graph, 1 if self._maximise else -1, 0
        while True:
            values = ahead = self._evaluate(gains[self._policy])
            if graph.is_chain or not (graph.is_exact or (count := count + 1) <= _MOST_POLICIES):
                return values
            slack = 0 if graph.is_exact else tolerance + graph.rounding * np.abs(values)
            policy = self._policy
            for _ in range(1 if graph.is_exact else _SWEEPS):
                offers = gains + graph.means(ahead)
                ahead = graph.best(offers, self._maximise)
                if (better := sign * (ahead - offers[policy]) > slack).any():
                    policy = np.where(better, self._taking(offers, ahead), policy)
                elif policy is self._policy:
                    break
            if np.array_equal(policy, self._policy):
                return values
            self._policy, self._equations = policy, None

    def _evaluate(self, gains: Numbers) -> Numbers:
        graph, last = self._graph, self._graph.size - 1
        if not graph.is_exact:
            self._equations = self._equations or _PolicyEquations(graph.matrix[self._policy[:-1]][:, :-1], graph)
            return np.append(self._equations.solve(gains[:-1]), 0.0)
        rows: list[dict[int, object]] = [{} for _ in range(last)]
        for row, choice in zip(rows, self._policy, strict=False):
            for entry in range(graph.ends[choice], graph.ends[choice + 1]):
                if (target := int(graph.targets[entry])) != last:
                    row[target] = row.get(target, 0) + graph.weights[entry]
        values = solve_chain(rows, list(gains[:-1]), lambda work: graph.budget.spend(2 * RATIONAL_COST * work))
        return np.array([*values, 0], object)


class _PolicyEquations:
    """x = gains + steps @ x. It keeps the first solver that does well, with its factors."""

    def __init__(self, steps: SparseMatrix, graph: DecisionGraph) -> None:
        steps.sum_duplicates()
        self._steps, self._budget, self._rounding = steps, graph.budget, graph.rounding
        self._solvers = self._candidates()
        self._solver = next(self._solvers)
        self._last = np.zeros(steps.shape[0])

    def _candidates(self) -> Iterator[Callable[[Vector], Vector]]:
        steps = self._steps
        self._budget.spend(200 * steps.nnz)
        system = sparse.eye_array(steps.shape[0], format="csr") - steps
        labels = csgraph.connected_components(steps, connection="strong")[1]
        sizes, arcs = np.bincount(labels), steps.tocoo(copy=False)
        sources, targets = labels[arcs.row], labels[arcs.col]
        options = {"diag_pivot_thresh": 0, "panel_size": 1, "relax": 1}
        with suppress(RuntimeError):  # singular, to working precision
            # In topological order, which is that of the labels, only the rows and columns of a component fill in.
            if (sizes[sources] + sizes[targets]).sum() <= _MOST_FILL + 4 * steps.nnz:
                order = np.argsort(labels, kind="stable")
                factors, places = linalg.splu(system[order][:, order].tocsc(), "NATURAL", **options), np.argsort(order)
                yield lambda right: factors.solve(right[order])[places]
            elif (np.bincount(sources[sources == targets], minlength=len(sizes)) - sizes).max() <= _MOST_CYCLES:
                yield linalg.splu(system.tocsc(), **options).solve
        if steps.nnz:
            yield from linear_solvers(system, steps, self._budget.limits)

    def solve(self, gains: Vector) -> Vector:
        """The residual is solved for again and again, so that small entries come out right too."""
        best, least = self._last, np.inf
        while True:
            values = best
            for _ in range(_MOST_REFINEMENTS):
                self._budget.spend(50 * self._steps.nnz)
                residual = gains + self._steps @ values - values
                if (error := float(np.abs(residual).max())) <= max(least, 4 * EPSILON * np.abs(values).max()):
                    best, least = values, error
                if (np.abs(residual) <= self._rounding / 4 * np.abs(values)).all() or not np.isfinite(error):
                    break
                values = values + error * self._solver(residual / error)  # Iterative solvers take tiny numbers for 0.
            if least <= self._rounding * np.abs(best).max() or (following := next(self._solvers, None)) is None:
                self._last = best
                return best
            self._solver = following
