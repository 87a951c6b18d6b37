"""Small random chains, and their long-run distribution by plain dense algebra."""

import itertools
import math

import numpy as np

from pta.model.evaluation import Environment, compile_expression, compile_statements
from pta.readers import parse_model

GUARDS = [
    "true", "{a}>0", "{a}<3", "{a}<={b}", "{a}!={b}", "{a}+{b}<4", "{a}=1 | {b}>1", "up", "!up & {a}>0", "up = ({a}>1)",
    "mod({a}+{b}, 2)=0", "{a}*0.1 - 0.3 = 0", "abs({a}-{b})<2", "{a}>1 => {b}!=2", "floor({a}/2)=0",
]  # fmt: skip
UPDATES = [
    "({a}'=min({a}+1, 3))", "({a}'=max({a}-1, 0))", "({a}'=max({a}-2, 0))", "({a}'=0)", "({a}'=3-{a})", "({a}'={b})",
    "({a}'=max({a}-1, 0)) & ({b}'=min({b}+1, 3))", "({a}'={b}) & ({b}'={a})", "({a}'=mod({a}+1, 4))", "(up'=!up)",
    "(up'=({a}>{b}))", "({a}'=up ? {b} : floor({a}/2))", "({a}'={b}<3 ? {b}+1 : {a})",
]  # fmt: skip
RATES = ["1", "2", "0.5", "{a}", "1+{a}*{b}", "1/(1+{b})", "up ? 3 : 0.2", "pow(0.5, {a})", "({a}+1)/({a}+{b}+1)"]
CHANCES = ["0.5", "0.1", "{a}/3", "1/(1+{b})"]


def random_chain(generator, kind, mixing=True):
    """With `mixing`, some commands pull every state towards one, so that envelopes are sure to meet."""

    def pick(options):
        return generator.choice(options).format(**dict(zip("ab", generator.sample("xy", 2), strict=True)))

    def outcome():
        if kind == "ctmc":
            return f"({pick(RATES)}) : {pick(UPDATES)}"
        chance = pick(CHANCES)
        return f"{chance} : {pick(UPDATES)} + 1-{chance} : {pick(UPDATES)}"

    commands = [f"[] {pick(GUARDS)} -> {outcome()};" for _ in range(generator.randint(2, 5))]
    commands.append(f"[go] {pick(GUARDS)} -> {outcome()};")
    if mixing:
        commands += ["[] x>0 -> (x'=x-1);", "[] y<3 -> (y'=y+1);", "[] true -> (up'=false);"]
    if mixing and kind == "ctmc" and generator.random() < 0.3:
        commands.append("[] x<3 -> 400 : (x'=x+1);")
    helper = "[go] !on -> (on'=true); [go] true -> (on'=false);" + "[] true -> (on'=false);" * mixing
    text = f"""{kind}
        module main x : [0..3] init 1; y : [0..3]; up : bool; {" ".join(commands)} endmodule
        module helper on : bool; {helper} endmodule
        formula number = x + 4*y + (up ? 16 : 0) + (on ? 32 : 0);
        rewards true : x; y>0 : -0.5; [go] up : 2; [] true : 1+y; endrewards"""
    return parse_model(text, "prism")


def value_in(expression, state):
    return compile_expression(expression)(Environment(values=state))


def steps_from(model, state):
    """(action, rate, successor) for every outcome."""
    enabled = [[edge for edge in each.locations[0].edges if value_in(edge.guard, state)] for each in model.automata]
    choices = [(edge,) for edges in enabled for edge in edges if edge.action is None]
    for action in {action for automaton in model.automata for action in automaton.alphabet}:
        taking = [edges for edges, each in zip(enabled, model.automata, strict=True) if action in each.alphabet]
        choices += itertools.product(*([edge for edge in edges if edge.action == action] for edges in taking))
    for edges in choices:
        for branches in itertools.product(*(edge.branches for edge in edges)):
            if rate := math.prod(value_in(branch.weight, state) for branch in branches):
                after = list(state)
                for branch in branches:
                    compile_statements(branch.updates)(own := Environment(values=list(state)))
                    after = [
                        new if new != old else kept for new, old, kept in zip(own.values, state, after, strict=True)
                    ]
                yield edges[0].action, float(rate / (len(choices) if model.kind == "dtmc" else 1)), tuple(after)


def long_run_distribution(model):
    states = [tuple(variable.initial for variable in model.variables)]
    rates = np.zeros((64, 64))
    for number, state in enumerate(states):
        for _, rate, after in steps_from(model, state):
            if after not in states:
                states.append(after)
            rates[number, states.index(after)] += rate
    step = rates / (2 * rates.sum(axis=1).max() + 1)
    step += np.diag(1 - step.sum(axis=1))
    for _ in range(60):
        step = step @ step
        step /= step.sum(axis=1, keepdims=True)
    return dict(zip(states, step[0], strict=False))


def long_run_reward(model):
    total = 0.0
    for state, share in long_run_distribution(model).items():
        for item in model.rewards[0].items:
            rate = sum(rate for action, rate, _ in steps_from(model, state) if action == item.action)
            total += share * value_in(item.guard, state) * value_in(item.value, state) * (rate if item.on_step else 1)
    return total
