"""Where generated code keeps states, nodes and zones: in blocks of memory that Python hands it, linked by addresses."""

from collections.abc import Iterator
from contextlib import contextmanager

from pta.native.code import Code
from pta.native.terms import INT, Array, Cell, Operand, Term

# The words of a discrete state's record. The state itself follows them.
NODES, TREE, HASH, STATE_WORDS = range(4)
# The words of a node. Its signature follows them. A node that another has subsumed keeps its place in traces only.
NEXT, ZONE, STATE, PARENT, KEY, BEHIND, SIGNATURE = range(7)
_EXPANDED = -1  # in place of the node that waits behind one
_MIXER = 0x9E3779B97F4A7C15


class NodeStore:
    def __init__(self, code: Code, state: Array, zone_words: int, signature_words: int) -> None:
        self.code, self._state = code, state
        self._zone_bytes, self._node_words = 8 * zone_words, SIGNATURE + signature_words
        self.most_bytes = self._zone_bytes + 8 * (self._node_words + STATE_WORDS + state.length)  # that one node takes
        # Records are taken from the bottom of the free block, and zones from its top.
        self.bottom, self.top, self._free_zones = code.cell(INT), code.cell(INT), code.cell(INT)
        self.slots, self.slot_count, self.states = code.cell(INT), code.cell(INT), code.cell(INT)  # a hash table
        self.old_slots, self.old_slot_count = code.cell(INT), code.cell(INT)
        self.nodes = code.cell(INT)
        self.dequeued, self.needless = code.cell(INT), code.cell(INT)  # nodes that were expanded, and then subsumed
        self._fronts, self._backs = code.array(INT, 2), code.array(INT, 2)
        self.rehash = code.entry(self._rehash)

    def add_word(self) -> int:
        """Give each node one more word, and return its place."""
        self._node_words, self.most_bytes = self._node_words + 1, self.most_bytes + 8
        return self._node_words - 1

    def pointer(self, address: Term) -> str:
        return self.code.emit(INT, f"inttoptr i64 {address.name()} to ptr").name()

    def word(self, address: Term, index: Operand) -> Cell:
        position = self.code.term(index, INT).name()
        found = self.code.emit(INT, f"getelementptr i64, ptr {self.pointer(address)}, i64 {position}")
        return Cell(self.code, INT, found.name())

    def is_full(self) -> Term:
        return (self.top - self.bottom < self.most_bytes) | (self.states * 2 > self.slot_count)

    def allocate(self, words: int) -> Term:
        """They are all zero."""
        address = self.bottom.get()
        self.bottom.add(8 * words)
        return address

    @contextmanager
    def _probing(self, hashed: Term) -> Iterator[Cell]:
        """A loop over the slots in which a state with this hash may be. The body must jump out of it."""
        index = self.code.local(INT, hashed >> 24)
        with self.code.loop():
            yield self.word(self.slots, index & self.slot_count - 1)
            index.add(1)

    def state_record(self) -> Term:
        """The record of the current discrete state. It is made if there is none."""
        code, state = self.code, self._state
        mixed, found, done = code.local(INT, 0), code.local(INT), code.label()
        with code.count(0, state.length) as index:
            product = (mixed ^ state[index]) * _MIXER
            mixed.set(product ^ product >> 32)
        hashed = mixed * _MIXER
        with self._probing(hashed) as slot:
            found.set(slot)
            with code.when(found.equals(0)):
                found.set(self.allocate(STATE_WORDS + state.length))
                slot.set(found)
                self.word(found, HASH).set(hashed)
                code.copy(self.word(found, STATE_WORDS).address(), state.base(), state.length)
                self.states.add(1)
                code.jump(done)
            other = code.label()
            code.jump(other, self.word(found, HASH).differs(hashed))
            with code.count(0, state.length) as index:
                code.jump(other, self.word(found, index + STATE_WORDS).differs(state[index]))
            code.jump(done)
            code.place(other)
        code.place(done)
        return found.get()

    def load_state(self, node: Term) -> None:
        source = self.word(self.word(node, STATE), STATE_WORDS)
        self.code.copy(self._state.base(), source.address(), self._state.length)

    @contextmanager
    def each_state(self, slots: Term, count: Term) -> Iterator[Term]:
        with self.code.count(0, count) as index, self.code.when((record := self.word(slots, index).get()).differs(0)):
            yield record

    def _rehash(self) -> None:
        with self.each_state(self.old_slots, self.old_slot_count) as record:
            done = self.code.label()
            with self._probing(self.word(record, HASH)) as slot, self.code.when(slot.equals(0)):
                slot.set(record)
                self.code.jump(done)
            self.code.place(done)

    @contextmanager
    def each_listed(self, record: Term) -> Iterator[tuple[Term, Cell]]:
        """The nodes in the list of a record or of a leaf, each with the link that leads to it."""
        code = self.code
        before = code.local(INT, record)  # a record and a node both begin with the link
        with code.loop() as loop:
            link = self.word(before, NEXT)
            node = link.get()
            code.jump(loop.done, node.equals(0))
            yield node, link
            before.set(code.select(link.equals(node), node, before))

    def drop(self, node: Term, link: Cell) -> None:
        link.set(self.word(node, NEXT))
        self.needless.add(self.code.select(self.word(node, BEHIND).equals(_EXPANDED), 1, 0))
        zone = self.word(node, ZONE)
        self.word(zone, 0).set(self._free_zones)
        self._free_zones.set(zone)
        zone.set(0)

    def add(self, record: Term, parent: Term, key: Term, zone: Array, signature: Array) -> Term:
        code, node = self.code, self.allocate(self._node_words)
        with code.when(self._free_zones.equals(0)):
            self.top.add(-self._zone_bytes)
            self._free_zones.set(self.top)  # fresh memory is zero, so the list ends there
        address = self._free_zones.get()
        self._free_zones.set(self.word(address, 0))
        code.copy(self.pointer(address), zone.base(), zone.length)
        code.copy(self.word(node, SIGNATURE).address(), signature.base(), signature.length)
        fields = {ZONE: address, STATE: record, PARENT: parent, KEY: key}
        for index, value in fields.items():
            self.word(node, index).set(value)
        self.nodes.add(1)
        return node

    def enqueue(self, node: Term, hurries: Operand = False) -> None:
        """Nodes that hurry have a queue of their own, which goes first."""
        queue = self.code.select(self.code.term(hurries), 0, 1)
        self.word(node, BEHIND).set(0)
        with self.code.when(self._fronts[queue].equals(0)) as start_else:
            self._fronts[queue] = node
            start_else()
            self.word(self._backs[queue], BEHIND).set(node)
        self._backs[queue] = node

    def dequeue(self) -> Term:
        """Zero if no node waits."""
        front = self._fronts[self.code.select(self._fronts[0].equals(0), 1, 0)]
        with self.code.when((node := front.get()).differs(0)):
            front.set(self.word(node, BEHIND))
            self.word(node, BEHIND).set(_EXPANDED)
            self.dequeued.add(self.code.select(self.word(node, ZONE).equals(0), 0, 1))
        return node
