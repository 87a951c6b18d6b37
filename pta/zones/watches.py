"""The runs that the native core can rule out. This lies outside the core, so that importing it does not load LLVM."""

from typing import NamedTuple

from pta.model.expressions import Expression


class Watch(NamedTuple):
    """Runs are watched from each state that meets `trigger`, or else from their start, for as long as `stay` holds.

    The core proves that no watched run gets stuck, and that none waits or moves for ever unless it may.
    """

    trigger: Expression | None
    stay: Expression
    may_idle: bool  # whether it may wait for ever
    may_loop: bool  # whether it may take steps for ever
