"""Finding the zones of a state that may include the matrix, or lie in it, without a look at each.

A state's zones start as one list. A long list is halved by the value of one entry, again and again, which makes a tree.
Each branch keeps the loosest and the tightest bounds of all the zones below it, so a search passes over most branches.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pta.native.terms import INT, Cell, Term
from pta.zones.native.matrix import WorkMatrix
from pta.zones.native.packing import Lanes, PackedBounds
from pta.zones.native.store import NEXT, NODES, TREE, ZONE, NodeStore

# The words of a branch, after the list that a leaf has. `AFTER` is the next branch that is not below it, so that of a
# lower half is the upper half. The greatest bound that goes to the lower half follows them, and then the two matrices.
LOWER, AFTER, ENTRY, _LIMIT = range(1, 5)
_LONGEST_LIST = 24


class ZoneIndex:
    def __init__(self, store: NodeStore, matrix: WorkMatrix) -> None:
        self.code, self._store, self._matrix, self._arithmetic = store.code, store, matrix, matrix.arithmetic
        self._loosest = _LIMIT + matrix.arithmetic.words(1)
        self._tightest = self._loosest + matrix.memory.length
        self._words = self._tightest + matrix.memory.length
        store.most_bytes += 3 * 8 * self._words
        self._leaf = self.code.cell(INT)  # the list that was last added to
        self._file = self.code.routine(INT, INT)(self._emit_file)
        self._branch = self.code.routine(INT, result=INT)(self._emit_branch)
        self.insert = self.code.routine(INT, INT)(self._emit_insert)

    def _part(self, branch: Term, word: int) -> PackedBounds:
        return self._arithmetic.at(self._store.word(branch, word).address())

    def _zone(self, node: Term) -> PackedBounds:
        return self._arithmetic.at(self._store.pointer(self._store.word(node, ZONE)))

    @contextmanager
    def each_node(self, record: Term, around: bool | None = None) -> Iterator[tuple[Term, Cell]]:
        """A state's nodes, each with the link that leads to it. With `around`, it may leave out those whose zones do
        not include the matrix or, if that is false, do not lie in it."""
        code, word = self.code, self._store.word
        root = word(record, TREE).get()
        branch, onward = code.local(INT, code.select(root.equals(0), record, root)), code.label()
        with code.loop() as loop:
            with code.when(root.differs(0)):
                if around is not None:
                    bounds = word(branch, self._loosest if around else self._tightest).address()
                    self._matrix.require_inclusion(bounds, around, onward)
                with code.when((lower := word(branch, LOWER).get()).differs(0)):
                    branch.set(lower)
                    code.jump(loop.again)
            with self._store.each_listed(branch.get()) as found:
                yield found
            code.jump(loop.done, root.equals(0))
            code.place(onward)
            branch.set(word(branch, AFTER))
            code.jump(loop.done, branch.equals(0))

    def _emit_branch(self, after: Term) -> Term:
        branch = self._store.allocate(self._words)
        self._store.word(branch, AFTER).set(after)
        with self.code.count(0, self._matrix.chunks) as chunk:
            lanes = self._matrix.lanes
            self._part(branch, self._tightest).store(chunk * lanes, self._matrix.packing.infinity, lanes)
        return branch

    def _emit_file(self, start: Term, node: Term) -> None:
        """Put a node in its leaf below a branch."""
        code, word, lanes, arithmetic = self.code, self._store.word, self._matrix.lanes, self._arithmetic
        branch, zone = code.local(INT, start), self._zone(node)
        with code.loop() as loop:
            loosest, tightest = self._part(branch, self._loosest), self._part(branch, self._tightest)
            with code.count(0, self._matrix.chunks) as chunk:
                own, old = zone.load(first := chunk * lanes, lanes), loosest.load(first, lanes)
                loosest.store(first, old.replaced(arithmetic.tighter(old, own), own))
                tightest.store(first, arithmetic.least(tightest.load(first, lanes), own))
            code.jump(loop.done, (lower := word(branch, LOWER).get()).equals(0))
            is_lower = _at_most(zone.load(word(branch, ENTRY)), self._part(branch, _LIMIT).load(0))
            branch.set(code.select(is_lower, lower, word(lower, AFTER)))
        word(node, NEXT).set(word(branch, NODES))
        word(branch, NODES).set(node)
        self._leaf.set(branch)

    def _emit_insert(self, record: Term, node: Term) -> None:
        code, word = self.code, self._store.word
        with code.when(word(record, TREE).equals(0)) as start_else:
            word(node, NEXT).set(word(record, NODES))
            word(record, NODES).set(node)
            self._leaf.set(record)
            start_else()
            self._file(word(record, TREE), node)
        leaf, length = self._leaf.get(), code.local(INT, 0)
        with self._store.each_listed(leaf):
            length.add(1)
        with code.when(length > _LONGEST_LIST, rarely=True):
            target, waiting = code.local(INT, leaf), code.local(INT, word(leaf, NODES))
            with code.when(leaf.equals(record)) as start_else:
                target.set(self._branch(0))
                word(record, TREE).set(target)
                start_else()
                self._halve(leaf, length.get())
            word(leaf, NODES).set(0)
            with code.loop() as loop:
                code.jump(loop.done, (moved := waiting.get()).equals(0))
                waiting.set(word(moved, NEXT))
                self._file(target, moved)

    def _halve(self, leaf: Term, length: Term) -> None:
        """Give a leaf two halves, by the entry whose middle value divides its zones most evenly."""
        code, word, best = self.code, self._store.word, self.code.local(INT, length * 2)
        with code.count(0, self._matrix.size**2) as entry:
            low, high = (self._part(leaf, each).load(entry) for each in (self._tightest, self._loosest))
            middle, excess = low.apply("lshr", 1) + high.apply("lshr", 1), code.local(INT, -length)
            with code.when(self._arithmetic.tighter(low, high).any()):
                middle = (high - 1).replaced(self._arithmetic.finite(high), middle)
                with self._store.each_listed(leaf) as (node, _):
                    excess.add(code.select(_at_most(self._zone(node).load(entry), middle), 2, 0))
                with code.when(abs(excess) < best):
                    best.set(abs(excess))
                    word(leaf, ENTRY).set(entry)
                    self._part(leaf, _LIMIT).store(0, middle)
        word(leaf, LOWER).set(self._branch(self._branch(word(leaf, AFTER))))


def _at_most(bound: Lanes, limit: Lanes) -> Term:
    return bound.apply("icmp ule", limit).any()
