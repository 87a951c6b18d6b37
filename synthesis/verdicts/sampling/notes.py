"""What a user is told about the runs behind a colour, and about what they leave undecided."""

from smc.statistics.samples import Tally

BAND = "what is undecided lies near the threshold, or near a jump across it; --effort 4 about halves that band"
AT_AN_END = "no runs show that a probability is exactly 0 or 1, so what no proof settles stays undecided"
UNBOUNDED = (
    "nothing in the model bounds a run's value, so runs cannot bound its mean on that side; a reward up to a deadline,"
    " as in C<=100, often has both bounds"
)
WHY_UNDECIDED = BAND, AT_AN_END, UNBOUNDED
_ZENO = "some simulated runs take steps for ever while time stands still (Zeno); they count against every colour"
_TIMELOCK = "some simulated runs end in a timelock; such a run counts as stopping there"
_CUT_OFF = (
    "some simulated runs were given up undecided, and count against every colour; a time bound, as in F<=100, makes"
    " runs end"
)
_CUT_SHORT = "in some simulated runs, an automaton's own deadline cut its stated delay short"


def run_notes(tally: Tally) -> list[str]:
    counts = tally.timelocks, tally.zeno, tally.undecided - tally.zeno, tally.cut_short
    return [note for note, count in zip((_TIMELOCK, _ZENO, _CUT_OFF, _CUT_SHORT), counts, strict=True) if count]
