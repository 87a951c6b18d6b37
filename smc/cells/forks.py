"""Following one run along every path that a cell leaves open, depth first.

The result is an *outcome tree*: each inner node is a plane at which the run forks, and each leaf is an outcome. A node
is a number: an index into the arrays here, or one of the negative leaves.
"""

import functools

from pta.native.code import Routine
from pta.native.terms import BOOL, FORM, INT, REAL, Array, Buffer, Term
from smc.cells.forms import ROUNDING, FormCode
from smc.cells.polytopes import BOTH_SIDES, MOST_LEVELS, NEGATIVE_SIDE, NEITHER_SIDE, POSITIVE_SIDE, Plane, Polytopes

SUCCESS, FAILURE, UNKNOWN = -1, -2, -3
MOST_NODES = 20_000


class Forks:
    """Generated code cannot be suspended inside a step, so a fork's other side is reached by doing that step again.

    The run's memory is saved before each step. The `trail` says which way each fork on the current path went.
    """

    def __init__(self, code: FormCode, polytopes: Polytopes) -> None:
        self.code, self.polytopes = code, polytopes
        self.centre, self.radii, self.inverse_radii = (code.cell(FORM) for _ in range(3))  # of the cell's bounding box
        self.nodes, self.paths, self.most_paths = (code.cell(INT) for _ in range(3))
        self._vectors, self._margins = code.array(FORM, MOST_NODES), code.array(REAL, MOST_NODES)
        self._holders, self.positive, self.negative = (code.array(INT, MOST_NODES) for _ in range(3))
        self._trail, self._went_positive, self._saved_in = (code.array(INT, MOST_LEVELS + 1) for _ in range(3))
        self._depth, self._length, self._slot = (code.cell(INT) for _ in range(3))  # forks passed, and known
        self._depth_at = code.array(INT, MOST_LEVELS + 3)  # for each slot of saved memory
        self.saved = Buffer(code, INT)
        self._lasting: list[Array] = []
        code.decide = lambda form, margin, strict: self._decide(form, margin, strict)

    def plane(self, node: Term) -> Plane:
        return Plane(self._vectors[node].get(), self._margins[node].get(), self._holders[node].get())

    def watch(self, arrays: list[Array]) -> int:
        """Say which memory makes up a run. Returns the length that `saved` must have."""
        for array in sorted(arrays, key=lambda array: array.offset):
            if self._lasting and (last := self._lasting[-1]).offset + last.length == array.offset:
                last.length += array.words
            else:
                self._lasting.append(Array(self.code, INT, array.offset, array.words))
        return sum(array.length for array in self._lasting) * (MOST_LEVELS + 3)

    def _copy(self, restore: bool) -> None:
        start = self._slot * sum(array.length for array in self._lasting)
        for array in self._lasting:
            pair = array.base(), self.saved[start].address()
            self.code.copy(*(pair if restore else pair[::-1]), array.length)
            start = start + array.length

    def begin(self) -> None:
        for cell in (self._depth, self._length, self._slot, self._depth_at[0]):
            cell.set(0)
        self.paths.set(1)
        self._copy(restore=False)

    def is_at_start(self) -> Term:
        """Whether what must be done again is the start of the run, and not a step."""
        return self._slot.equals(0)

    def before_step(self) -> None:
        """Save the run's memory. The last saved copy is overwritten, unless the step after it forked."""
        self._slot.add(((self._depth > self._depth_at[self._slot]) | self.is_at_start()).to(INT))
        self._depth_at[self._slot] = self._depth
        self._copy(restore=False)

    @functools.cached_property
    def _decide(self) -> Routine:
        code, polytopes = self.code, self.polytopes

        @code.routine(FORM, REAL, INT, result=BOOL)
        def is_positive(vector: Term, margin: Term, holder: Term) -> Term:
            depth, plane = self._depth.get(), Plane(vector, margin, holder)
            sides = polytopes.sides(depth, plane)
            with code.when(sides.differs(BOTH_SIDES)):
                code.leave(sides.equals(POSITIVE_SIDE))
            with code.when(depth >= self._length):
                node = self.nodes.get()
                code.give_up_if((node >= MOST_NODES) | ~polytopes.cut(depth, plane, POSITIVE_SIDE))
                self._vectors[node], self._margins[node], self._holders[node] = plane
                self._trail[depth], self._went_positive[depth], self._saved_in[depth] = node, 1, self._slot
                self.nodes.add(1)
                self._length.add(1)
            self._depth.add(1)
            return self._went_positive[depth].equals(1)

        @code.routine(FORM, REAL, BOOL, result=BOOL)
        def decide(form: Term, margin: Term, strict: Term) -> Term:
            slopes = code.lanewise("fmul", code.only(form, range(1, 1 + code.parameters)), self.inverse_radii.get())
            offset = code.lane(form, 0) - code.dot(slopes, self.centre.get())
            vector = code.with_lane(slopes, 0, offset)
            margin, error = margin + code.total(code.absolute(vector)) * ROUNDING, code.nonlinearity(form)
            is_random = abs(code.lane(form, code.chance)) > 1e-6
            with code.when(error <= margin):
                holder = code.select(is_random, NEITHER_SIDE, code.select(strict, NEGATIVE_SIDE, POSITIVE_SIDE))
                code.leave(is_positive(vector, margin, holder))
            # Between two planes, the part of the form that is not linear decides, and that is not known.
            with code.when(is_positive(code.with_lane(slopes, 0, offset - error), margin, NEGATIVE_SIDE)):
                code.leave(True)
            code.give_up_if(is_positive(code.with_lane(slopes, 0, offset + error), margin, POSITIVE_SIDE))
            return code.term(False)

        return decide

    def after_path(self, outcome: Term, again: str) -> Term:
        """Note the outcome of the current path. Jump to `again`, the start of a step, if another path is left.

        Otherwise the result is the whole tree.
        """
        code, tree = self.code, self.code.local(INT, outcome)
        with code.loop() as loop:
            code.jump(loop.done, self._length.equals(0))
            depth = self._length - 1
            node = self._trail[depth].get()
            with code.when(self._went_positive[depth].equals(1)):
                self.positive[node], self._went_positive[depth] = tree, 0
                tree.set(UNKNOWN)
                self.paths.add(1)
                with code.when(self.paths <= self.most_paths):  # noqa: SIM117
                    with code.when(self.polytopes.cut(depth, self.plane(node), NEGATIVE_SIDE)):
                        self._slot.set(self._saved_in[depth])
                        self._depth.set(self._depth_at[self._slot])
                        self._copy(restore=True)
                        code.jump(again)
            self.negative[node] = tree
            with code.when((tree < 0) & tree.equals(self.positive[node])) as start_else:
                self.nodes.set(node)  # a fork with one outcome on both sides is no fork
                start_else()
                tree.set(node)
            self._length.set(depth)
        return tree.get()
