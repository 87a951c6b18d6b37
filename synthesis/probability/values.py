"""The greatest probability of winning, as a function of the clocks and the parameters, by policy iteration on sets.

To *win* is to reach the goal, for `Pmax`, or to avoid it, for `Pmin`. A *plan* is a piece of a scheduler: it has a set
of one node, a move to wait for from anywhere in that set, and a plan to follow after each branch of the move. So a
plan's value is attained by a real scheduler, and is a lower bound on the greatest probability at any stage of the
iteration. An *offer* is a candidate for a plan: a value, the set from which it can be had, and how.

Plans are improved until no move offers more anywhere. Their values then satisfy Bellman's inequality, so they are an
upper bound as well.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter
from typing import Any

from gmpy2 import mpq

from pta.components import components
from pta.elimination import solve_chain
from pta.model.semantics import Step
from pta.zones.sets import Set
from synthesis.backward.arena import Arena, Option, Rational
from synthesis.backward.cover import BROKEN, MET
from synthesis.probability.endings import OpenEnding
from synthesis.probability.question import ProbabilityQuestion

ZERO, ONE = mpq(0), mpq(1)
# The plans chosen for some of a move's branches, as a linked list: (the earlier ones, step, probability, plan).
Choices = tuple[Any, Step, Rational, "Plan"] | None
_Offer = tuple[Rational, Set, Any]


class Plan:
    """A scheduler's strategy from the set `part` of a node, which wins with probability `value`.

    A plan that has already won has an `ending` and no choices. If it must still wait for a set, that is `aim`.
    """

    __slots__ = ("aim", "choices", "ending", "node", "part", "value")

    def __init__(
        self, node: int, part: Set, value: Rational, ending: OpenEnding | None = None, aim: Set = None
    ) -> None:
        self.node, self.part, self.value, self.ending, self.aim = node, part, value, ending, aim
        self.choices: Choices = None

    def branches(self) -> Iterator[tuple[Step, Rational, "Plan"]]:
        choices = self.choices
        while choices:
            choices, step, probability, plan = choices
            yield step, probability, plan


class WinningValues:
    """The best plans of each node.

    With `blind`, clock values are ignored and every plan counts for its whole node. That reads the zone graph as a
    finite MDP, and gives an upper bound.
    """

    def __init__(
        self,
        question: ProbabilityQuestion,
        arena: Arena,
        failures: dict[int, list[tuple[Set, OpenEnding]]],
        blind: bool = False,
    ) -> None:
        self._arena, self._sets, self._failures, self._blind = arena, arena.sets, failures, blind
        avoiding, self._in_time = question.avoiding, question.in_time
        self._winning = BROKEN if avoiding else MET
        self._won = Plan(self._winning, None, ONE, OpenEnding.BROKEN if avoiding else OpenEnding.MET)
        self.plans: dict[int, list[Plan]] = {}  # of each node, the best first
        self._known: dict[tuple[int, Hashable], list[Plan]] = defaultdict(list)
        self._revised = False

    def solve(self, patience: float = float("inf")) -> bool:
        """True if the values are final. Cycles are left unfinished once the work done passes `patience`."""
        arena, final = self._arena, True
        for nodes in components([0], arena.successors):
            self.plans.update((node, self._seeds(node)) for node in nodes)
            if self._is_cyclic(nodes):
                final &= self._iterate(nodes, patience)
            else:
                self._improve(nodes[0], False)
        return final

    def descend(self, rounds: int) -> None:
        """Compute upper bounds in place of real plans, by value iteration from above.

        A run that goes round a cycle more than `rounds` times counts as won.
        """
        arena = self._arena
        for nodes in components([0], arena.successors):
            seeds = {node: self._seeds(node) for node in nodes}
            self.plans.update((node, [Plan(node, arena.whole(node), ONE)]) for node in nodes)
            for node in nodes * (rounds if self._is_cyclic(nodes) else 1):
                offers = self._ranked_offers(node, seeds[node])
                self.plans[node] = [Plan(node, part, value) for value, part, _ in offers]

    def _is_cyclic(self, nodes: list[int]) -> bool:
        return len(nodes) > 1 or nodes[0] in self._arena.successors(nodes[0])

    def _seeds(self, node: int) -> list[Plan]:
        if node not in self._failures:
            return []
        plans = [Plan(node, self._past(node, part), ONE, ending, part) for part, ending in self._failures[node]]
        return [plan for _, _, plan in self._best([(ONE, plan.part, plan) for plan in plans])]

    def _past(self, node: int, part: Set) -> Set:
        return self._arena.whole(node) if self._blind else self._arena.past(node, part)

    def _iterate(self, nodes: list[int], patience: float) -> bool:
        sources = defaultdict(list)
        for node in nodes:
            for target in self._arena.successors(node):
                sources[target].append(node)
        stale = set(nodes)
        while stale:
            self._revised = False
            for node in nodes:
                if node in stale:
                    stale.remove(node)
                    if self._improve(node, True):
                        stale.update(sources[node])
            if self._revised:  # plans can form a new cycle only if an existing plan was changed
                stale.update(source for node in self._evaluate(nodes) for source in sources[node])
            if self._sets.budget.spent > patience:
                break
        self._known.clear()
        return not stale

    def _best(self, offers: list[_Offer]) -> list[_Offer]:
        """The offers that no other dominates, in value and in set, the best first. Of equal ones the earliest stays."""
        if len(offers) < 2:
            return offers
        extent, covering = self._sets.extent, self._sets.covering
        self._sets.spend(len(offers) // 2)
        offers.sort(key=lambda offer: (offer[0], extent(offer[1])), reverse=True)
        kept, parts = [offers[0]], [offers[0][1]]
        for offer in offers[1:]:
            if not covering(offer[1], parts):
                kept.append(offer)
                parts.append(offer[1])
        return kept

    def _sequels(self, option: Option, step: Step, target: int) -> list[tuple[Set, Plan]]:
        """The plans that can follow a branch, the best first, each with the set from which the move leads into it."""
        arena, enabled, found = self._arena, option.enabled, []
        if target == MET == self._winning:
            part = self._sets.where(option.move.source, enabled, self._in_time)
            return [(enabled if self._blind else part, self._won)] if part else []
        if target < 0:
            return [(enabled, self._won)] if target == self._winning else []
        for plan in self.plans[target]:
            if part := arena.before(enabled, step, target, plan.part):
                found.append((part, plan))
                if part is enabled:
                    break
        return found

    def _offers(self, option: Option) -> list[_Offer]:
        """The values that a move can yield, each with its set. The scheduler picks one delay for all the branches."""
        offers: list[_Offer] = [(ZERO, option.enabled, None)]
        meet = self._sets.meet
        for step, probability, target in option.arcs:
            sequels = self._sequels(option, step, target)
            if not sequels:
                continue
            if len(option.arcs) == 1:
                return [(plan.value, part, (None, step, probability, plan)) for part, plan in sequels]
            if sequels[0][0] is option.enabled:
                plan = sequels[0][1]
                gain = probability * plan.value
                offers = [(value + gain, part, (rest, step, probability, plan)) for value, part, rest in offers]
                continue
            longer = []
            for offer in offers:
                value, part, rest = offer
                # a sequel whose set lies within this offer's cannot gain from being paired with a worse offer
                useful = []
                for index, sequel in enumerate(sequels):
                    common = meet(part, sequel[0])
                    if common:
                        longer.append(
                            (value + probability * sequel[1].value, common, (rest, step, probability, sequel[1]))
                        )
                    if common is not sequel[0]:
                        useful.append(sequel)
                    if common is part:
                        useful += sequels[index + 1 :]
                        break
                else:
                    longer.append(offer)
                sequels = useful
            offers = self._best(longer)
        return offers

    def _ranked_offers(self, node: int, plans: list[Plan]) -> list[_Offer]:
        """The undominated offers of a node, among these plans and all that its moves yield."""
        offers: list[_Offer] = [(plan.value, plan.part, plan) for plan in plans]
        for option in self._arena.options[node]:
            offers += [(value, self._past(node, part), how) for value, part, how in self._offers(option) if value]
        return self._best(offers)

    def _improve(self, node: int, cyclic: bool) -> bool:
        old = self.plans[node]
        if old and old[0].value == 1 and old[0].part is self._arena.whole(node):
            return False
        new, changed = [], False
        for value, part, how in self._ranked_offers(node, old):
            plan = how
            if not isinstance(plan, Plan):
                plan = self._plan_of(node, part) if cyclic else Plan(node, part, ZERO)
                if value > plan.value:  # A plan never changes on a tie, which could close a cycle that never wins.
                    self._revised |= plan.value > 0
                    plan.value, plan.choices, changed = value, how, True
            new.append(plan)
        self.plans[node] = new = _ranked(dict.fromkeys(new)) if cyclic else new
        return changed or not set(new) <= set(old)

    def _plan_of(self, node: int, part: Set) -> Plan:
        """The one plan of a set. Reusing it lets plans refer to each other in a cycle, which is then solved exactly."""
        sets = self._sets
        known = self._known[node, sets.fingerprint(part)]
        for plan in known:
            if plan.part is part or (sets.includes(plan.part, part) and sets.includes(part, plan.part)):
                return plan
        known.append(Plan(node, part, ZERO))
        return known[-1]

    def _evaluate(self, nodes: list[int]) -> set[int]:
        """Give the plans of a component their exact values. Returns the nodes whose plans gained."""
        inside, gained = set(nodes), set()

        def sequels(plan: Plan) -> list[Plan]:
            return [sequel for _, _, sequel in plan.branches() if sequel.node in inside and sequel.choices]

        for plans in components((plan for node in nodes for plan in self.plans[node] if plan.choices), sequels):
            numbers = {plan: number for number, plan in enumerate(plans)}
            rows: list[dict[int, Rational]] = [{} for _ in plans]
            values = [ZERO] * len(plans)
            for number, plan in enumerate(plans):
                for _, probability, sequel in plan.branches():
                    if sequel in numbers:
                        rows[number][numbers[sequel]] = rows[number].get(numbers[sequel], 0) + probability
                    else:
                        values[number] += probability * sequel.value
            if any(rows):
                values = solve_chain(rows, values, lambda _: self._sets.limits.check())
            for plan, value in zip(plans, values, strict=True):
                if value != plan.value:
                    plan.value = value
                    gained.add(plan.node)
        for node in gained:
            self.plans[node] = _ranked(self.plans[node])
        return gained


def _ranked(plans: Iterable[Plan]) -> list[Plan]:
    return sorted(plans, key=attrgetter("value"), reverse=True)
