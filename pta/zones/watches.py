"""The runs that the native core can rule out. It is apart from the core, so that asking loads none of that."""

from typing import NamedTuple

from pta.model.expressions import Expression


class Watch(NamedTuple):
    """Runs are watched from each state that meets `trigger`, or else from their start, for as long as `stay` holds.

    A watched run must never be stuck.
    """

    trigger: Expression | None
    stay: Expression
    may_idle: bool  # whether it may wait for ever
    may_loop: bool  # whether it may take steps for ever
