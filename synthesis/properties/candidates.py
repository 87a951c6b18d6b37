"""The zones that a search keeps for one discrete state, with a quick way to rule out most inclusions."""

from collections.abc import Iterator
from itertools import islice

from pta.geometry.extents import PackedExtent, guard_bits, packed_extent
from pta.geometry.polyhedra import Polyhedron
from pta.geometry.polyhedra.joining import Joinable
from pta.model.semantics import State, Step

_FEW = 10  # zones, for which bounding boxes cost more than they save

Parent = tuple[int, Step] | None


class Candidate:
    """A zone that waits to become a node, or has become one."""

    __slots__ = ("_joinable", "depth", "merged", "node", "parent", "state", "waiting", "zone")

    def __init__(self, state: State, zone: Polyhedron, parent: Parent, depth: int) -> None:
        self.state, self.zone, self.parent, self.depth = state, zone, parent, depth
        self.waiting = True
        self.merged: tuple[Parent, ...] = ()  # the parents of the zones that it has absorbed
        self.node: int | None = None
        self._joinable: Joinable | None = None

    @property
    def joinable(self) -> Joinable:
        if self._joinable is None or self._joinable.polyhedron is not self.zone:
            self._joinable = Joinable(self.zone)
        return self._joinable


class Candidates:
    """Of one state, the oldest first. A zone can lie in another only if its bounding box does."""

    __slots__ = ("_boxes", "_members", "waiting")

    def __init__(self) -> None:
        self._members: dict[Candidate, None] = {}
        self.waiting: dict[Candidate, None] = {}
        self._boxes: dict[Candidate, int] | None = None  # kept once the members are many

    def __len__(self) -> int:
        return len(self._members)

    def add(self, candidate: Candidate) -> None:
        self._members[candidate] = self.waiting[candidate] = None
        if self._boxes is not None:
            self._boxes[candidate] = packed_extent(candidate.zone).numbers
        elif len(self._members) > _FEW:
            self._boxes = {each: packed_extent(each.zone).numbers for each in self._members}

    def absorb(self, candidate: Candidate, other: Candidate, union: Polyhedron) -> None:
        if self._boxes is not None:
            self._boxes[candidate] = self._extent(candidate).hull(self._boxes[other])
        candidate.zone, candidate.merged = union, (*candidate.merged, other.parent)
        self.remove(other)

    def _extent(self, member: Candidate) -> PackedExtent:
        assert self._boxes is not None
        return PackedExtent(self._boxes[member], guard_bits(member.zone.dimension))

    def stop_waiting(self, candidate: Candidate) -> None:
        candidate.waiting = False
        self.waiting.pop(candidate, None)

    def remove(self, candidate: Candidate) -> None:
        self.stop_waiting(candidate)
        del self._members[candidate]
        if self._boxes is not None:
            del self._boxes[candidate]

    def maybe_around(self, zone: Polyhedron) -> Iterator[Candidate]:
        """The candidates whose bounding box contains that of a zone, the latest first."""
        if self._boxes is None:
            return reversed(self._members)
        numbers, guards = packed_extent(zone)
        raised = numbers | guards
        return reversed([each for each, box in self._boxes.items() if (raised - box) & guards == guards])

    def maybe_within(self, zone: Polyhedron, member: Candidate | None = None) -> list[Candidate]:
        """The candidates whose bounding box lies in that of a zone, which may be a member's."""
        if self._boxes is None:
            return list(self._members)
        numbers, guards = self._extent(member) if member else packed_extent(zone)
        room = guards - numbers
        return [each for each, box in self._boxes.items() if (room + box) & guards == guards]

    def around(self, zone: Polyhedron) -> Iterator[Candidate]:
        """The candidates that contain a zone, the latest first."""
        return (each for each in self.maybe_around(zone) if each.zone.includes(zone))

    def within(self, member: Candidate) -> list[Candidate]:
        """The other candidates that lie in a member."""
        zone = member.zone
        return [each for each in self.maybe_within(zone, member) if each is not member and zone.includes(each.zone)]

    def equal_to(self, zone: Polyhedron) -> Candidate | None:
        suspects = list(self._members)
        if self._boxes is not None:
            numbers = packed_extent(zone).numbers
            suspects = [each for each, box in self._boxes.items() if box == numbers]
        return next((each for each in suspects[::-1] if each.zone.includes(zone) and zone.includes(each.zone)), None)

    def partners(self, member: Candidate, most: int) -> Iterator[Candidate]:
        """Among the `most` candidates that began to wait last, those whose bounding box touches that of a member."""
        latest = list(islice(reversed(self.waiting), most))
        if self._boxes is None or not latest:
            return iter(latest)
        boxes, extent = self._boxes, self._extent(member)
        return (each for each in latest if extent.may_touch(boxes[each], member.zone.dimension))
