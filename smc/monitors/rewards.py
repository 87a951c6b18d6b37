"""Rewards: accumulated up to a time or a goal, or held at one instant."""

import math

from pta.errors import InputError
from pta.model import RewardItem
from pta.model.expressions import Clock
from pta.model.operations import as_real
from pta.model.properties import Reward
from pta.native.terms import Term
from smc.dynamics import choices
from smc.dynamics.base import GOING, TIMELOCK, Dynamics
from smc.monitors.base import Monitor
from smc.monitors.extents import run_extent


class RewardMonitor(Monitor):
    def __init__(self, dynamics: Dynamics, reward: Reward) -> None:
        super().__init__(dynamics)
        assert reward.argument is not None
        self._operator, self._argument = reward.operator, reward.argument
        items = dynamics.model.rewards[reward.structure].items
        parts = [reward.argument, *(part for item in items for part in (item.guard, item.value))]
        if any(isinstance(node, Clock) for part in parts for node in part.walk()):
            raise InputError("a reward, and its target, cannot depend on a clock")
        self._staying = [item for item in items if not item.on_step]
        self._stepping = [item for item in items if item.on_step and item.action in dynamics.action_numbers]
        self.watched = (reward.argument,) if reward.operator == "F" else ()
        self._earned = self.code.cell(self.code.real)
        self.extent = run_extent(dynamics.model, reward)

    def _sum(self, items: list[RewardItem]) -> Term:
        code, compiler, terms = self.code, self.compiler, [self.code.term(0.0)]
        for item in items:
            applies = code.term(True)
            if item.on_step:
                applies = self.dynamics.action.equals(self.dynamics.action_numbers[item.action])
            if compiler.is_total(item.guard) and compiler.is_total(item.value):
                terms.append(code.select(applies & compiler.value(item.guard), compiler.real(item.value), 0.0))
                continue
            terms.append(amount := code.local(code.real, 0.0))
            with code.when(applies), code.when(compiler.value(item.guard)):
                amount.set(compiler.real(item.value))
        return choices.total(terms)

    def begin(self) -> None:
        self._earned.set(0.0)

    def enter(self) -> None:
        if self._operator == "F":
            self.finish(self._earned, self.compiler.value(self._argument))

    def stay(self) -> None:
        code, dynamics = self.code, self.dynamics
        ended = dynamics.ending.differs(GOING)
        if self._operator == "F":
            self.finish(math.inf, ended)  # as in PRISM, a goal that may be missed costs infinitely much
            self._earned.add(self._sum(self._staying) * dynamics.delay + self._sum(self._stepping))
            return
        left = dynamics.fixed(as_real(self._argument)) - dynamics.now
        passes = dynamics.delay > left + dynamics.slack(code.min(dynamics.delay, left))
        if self._operator == "I":
            with code.when(passes | ended):
                reached = dynamics.ending.differs(TIMELOCK) | (dynamics.delay + dynamics.slack(left) >= left)
                self.finish(code.select(reached, self._sum(self._staying), 0.0))
            return
        self._earned.add(self._sum(self._staying) * code.min(dynamics.delay, left))
        self.finish(self._earned, passes | ended)
        self._earned.add(self._sum(self._stepping))

    def foresee(self) -> None:
        self.finish(math.inf, self.never.differs(0))
