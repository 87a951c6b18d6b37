"""Runs the tables that lark builds from a grammar, and makes the trees that lark would.

Importing lark takes as long as reading most models, and its own loop could not skip the phrases that a text repeats.
"""

import functools
import itertools
import re
from collections.abc import Generator
from typing import Any, NamedTuple

from pta.readers import grammars
from pta.readers.grammars import END
from pta.readers.repeats import Repeats
from pta.readers.trees import Token, Tree, new_token

_SHALLOW = 40  # states on the parser's stack, up to which it serves as a key

# A scanner that is sent an offset goes on from there.
Tokens = Generator[Token, int | None, None]


class UnexpectedCharacter(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


class UnexpectedToken(Exception):
    def __init__(self, token: Token, acceptable: list[str]) -> None:
        self.token, self.acceptable = token, acceptable


class _Reduction(NamedTuple):
    """A rule, as `grammars.Tables` describes it."""

    symbol: str
    size: int
    label: str | None
    kept: tuple[tuple[int | None, bool], ...] | None
    collapses: bool
    repeats: bool


class Grammar:
    def __init__(self, tables: grammars.Tables) -> None:
        self.tables, self.states = tables, tables["states"]
        self.spellings = tables["spellings"]
        self.terminals = {spelling: name for name, spelling in self.spellings.items()}
        self.rules = list(map(_Reduction._make, tables["rules"]))
        # By the two top states and the next terminal: the new top state, and either a reduction or the state to shift
        # to, and whether a phrase that may be repeated can start there.
        self.plans: dict[tuple[int, int, str], tuple[int, _Reduction | None, int, bool]] = {}

    def plan(self, below: int, top: int, terminal: str) -> tuple[int, _Reduction | None, int, bool]:
        """An atom climbs through all the levels of precedence in one step. Where no action is left, the state is -1."""
        while (action := self.states[top].get(terminal)) is not None and action < 0:
            rule = self.rules[~action]
            if not (rule.size == 1 and rule.collapses and rule.kept is None):
                return top, rule, 0, False
            top = self.states[below][rule.symbol]
        opens = any(symbol in self.states[top] for symbol in self.tables["repeated"])
        return top, None, -1 if action is None else action, opens

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self.tables["pattern"])

    def scan(self, text: str) -> Tokens:
        """The tokens that the grammar's own terminals describe."""
        match, keywords, ignored = self._pattern.match, self.tables["keywords"], self.tables["ignored"]
        position, size = 0, len(text)
        while position < size:
            found: Any = match(text, position)
            if found is None:
                raise UnexpectedCharacter(position)
            terminal, start, position = found.lastgroup, position, found.end()
            if terminal not in ignored:
                token = Token(found[0])
                token.type = keywords[terminal].get(token, terminal) if terminal in keywords else terminal
                token.start = start
                position = (yield token) or position


@functools.cache
def grammar_named(name: str) -> Grammar:
    return Grammar(grammars.tables(name))


class Parser:
    """Parses one text."""

    def __init__(self, grammar: Grammar, start: str, text: str) -> None:
        self._grammar, self._text = grammar, text
        self._stack = [grammar.tables["starts"][start]]
        self._answers: dict[tuple[Any, ...], bool] = {}

    def can_take(self, terminal: str) -> bool:
        stack = self._stack
        if terminal not in self._grammar.states[stack[-1]]:
            return False
        if len(stack) > _SHALLOW:
            return self._reaches_shift(terminal)
        if (answer := self._answers.get(key := (terminal, *stack))) is None:
            answer = self._answers[key] = self._reaches_shift(terminal)
        return answer

    def _reaches_shift(self, terminal: str) -> bool:
        """LALR merges lookaheads, so the table alone says yes too often: follow its reductions."""
        states, stack = self._grammar.states, self._stack
        depth, top = len(stack) - 1, stack[-1]
        pushed: list[int] = []
        while (action := states[top].get(terminal)) is not None:
            if action >= 0:
                return True
            rule = self._grammar.rules[~action]
            kept = len(pushed) - rule.size
            depth += min(kept, 0)
            del pushed[max(kept, 0) :]
            top = states[pushed[-1] if pushed else stack[depth]][rule.symbol]
            pushed.append(top)
        return False

    def _unexpected(self, token: Token) -> UnexpectedToken:
        terminals = filter(str.isupper, self._grammar.states[self._stack[-1]])
        return UnexpectedToken(token, list(filter(self._reaches_shift, terminals)))

    def parse(self, tokens: Tokens) -> Any:
        grammar, stack = self._grammar, self._stack
        states, plans = grammar.states, grammar.plans
        values: list[Any] = []
        starts: list[int] = []  # of the values in the text
        repeats: Repeats | None = None
        below = stack[-1]
        for token in itertools.chain(tokens, [new_token(END, "", len(self._text))]):
            # These tell of the next token, and run ahead of the scanner while phrases are skipped.
            terminal, position, next_word = token.type, token.start, token
            while True:
                plan = plans.get(key := (below, stack[-1], terminal))
                if plan is None:
                    plan = plans[key] = grammar.plan(*key)
                top, rule, shifted, opens = plan
                if rule is None:
                    stack[-1] = below = top
                    if opens and repeats and (found := repeats.find(top, position)):
                        echo, symbol, next_word = found
                        stack.append(states[top][symbol])
                        values.append(echo)
                        starts.append(position)
                        terminal, position = next_word.type, echo.end
                        continue
                    if position == token.start:
                        break
                    token = next_word = tokens.send(position)
                    terminal, below = token.type, stack[-2]
                    continue
                symbol, size, label, kept, collapses, may_repeat = rule
                if size:
                    children, start = values[-size:], starts[-size]
                    del stack[-size:], values[-size:], starts[-size:]
                else:
                    children, start, stack[-1] = [], position, top
                value: Any = children
                if kept is not None:
                    value = []
                    for index, is_spliced in kept:
                        if not is_spliced:
                            value.append(None if index is None else children[index])
                        elif value:
                            value += children[index]  # type: ignore[index]
                        else:  # a long repetition is extended, and not copied
                            value = children[index]  # type: ignore[index]
                below = stack[-1]
                if collapses and len(value) == 1:
                    value = value[0]
                elif label is not None:
                    value = Tree(label, value, start, position)
                    if may_repeat:
                        repeats = repeats or Repeats(self._text)
                        repeats.learn(below, symbol, value, next_word)
                stack.append(states[below][symbol])
                values.append(value)
                starts.append(start)
            if shifted < 0:
                raise self._unexpected(token)
            stack.append(shifted)
            values.append(token)
            starts.append(position)
        return values[0]
