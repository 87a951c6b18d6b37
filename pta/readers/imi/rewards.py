"""Rewards on locations, edges and branches."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from pta.model import ONE, RewardItem, Rewards
from pta.model.expressions import Clock, Expression, InLocation, TakesEdge, constant
from pta.model.operations import operation
from pta.readers.imi.expressions import ImiExpressionReader
from pta.readers.trees import Tree, parts


@dataclass(eq=False, repr=False)
class RewardReader:
    """Gathers the amounts of one name, from all automata, into one reward structure."""

    _items: defaultdict[str, list[RewardItem]] = field(default_factory=lambda: defaultdict(list))

    def add_rate(self, scope: ImiExpressionReader, tree: Tree, location: InLocation) -> None:
        for name, amount in _amounts(scope, tree):
            self._items[name].append(RewardItem(location, amount))

    def add_step(
        self,
        scope: ImiExpressionReader,
        tree: Tree,
        edge: TakesEdge,
        action: str | None,
        chance: Expression = ONE,
    ) -> None:
        """Queries ask for means, so a branch's amount is earned by its edge, times the branch's probability."""
        guard = operation("and", [edge, operation(">", [chance, constant(0)])])
        for name, amount in _amounts(scope, tree):
            mean = amount if chance == ONE else operation("*", [chance, amount], scope.source.place(tree))
            self._items[name].append(RewardItem(guard, mean, on_step=True, action=action))

    def structures(self) -> tuple[Rewards, ...]:
        """The one without a name comes first, because a plain `R` means the first."""
        return tuple(Rewards(name, tuple(self._items[name])) for name in sorted(self._items, key=bool))


def _amounts(scope: ImiExpressionReader, tree: Tree) -> list[tuple[str, Expression]]:
    amounts: dict[str, Expression] = {}
    for label, node in map(parts, parts(tree)):
        name = "" if label is None else replace(scope, aliases={}).label(label)
        if name in amounts:
            what = f"'{name}'" if name else "the reward without a name"
            raise scope.source.error(f"{what} is given two amounts here", node, "write their sum; 1.5 takes a point")
        amounts[name] = scope.typed(node, "real")
        if any(isinstance(part, Clock) for part in amounts[name].walk()):
            hint = "a location's reward is earned per unit of time already"
            raise scope.source.error("a reward cannot depend on a clock", node, hint)
    return list(amounts.items())
