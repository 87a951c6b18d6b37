"""What to say first about a map that decides nothing, or almost nothing."""

from synthesis.maps.layers import has_only_queries
from synthesis.maps.table import probability_range
from synthesis.results import MapData
from synthesis.results.coverage import ALMOST_NOTHING, GRID_WITHOUT_POINTS, SPENT_HOLE_BUDGET, Probes

# By a word in the reason for stopping.
_LIMIT_OPTIONS = {"time limit": "--time-limit", " states": "--state-limit", "the limit of": "--tile-limit"}


def advice(result: MapData) -> str | None:
    """The cause, and the option that would help. None if the map decides enough."""
    if not result.properties:
        return None
    if has_only_queries(result):
        if result.heat or probability_range(result.parts()) or (result.ranges and result.tiles):
            return None
        if not result.ranges and not result.stopped:
            return "This map shows nothing, as the box has no range. For the value at one point, use smc."
    probes, decided = Probes.of(result), result.region("good") + result.region("bad")
    if probes.share_of(decided) > ALMOST_NOTHING:
        return None
    return f"This map decides {'almost ' * bool(decided)}nothing. {_remedy(result, probes)}"


def _remedy(result: MapData, probes: Probes) -> str:
    if not result.tiles and not result.uncovered:
        return "The model's initial constraint excludes the whole box: choose other ranges."
    if result.stopped not in (None, SPENT_HOLE_BUDGET, GRID_WITHOUT_POINTS):
        option = next((option for word, option in _LIMIT_OPTIONS.items() if word in str(result.stopped)), None)
        raised = f"raise {option}. With -o," if option else "with -o,"
        return f"It was stopped by {result.stopped}: {raised} cartography --resume goes on from here."
    is_final = result.colours and result.colours.is_final
    if not is_final and result.cover != "none" and probes.share_of(result.uncovered) > 0.5:
        if result.cover == "grid":
            return "The box lies between the tiles of its integer points: use --cover dense."
        return "The budget for the holes between integer points ran out: raise --hole-tiles."
    if any(judgement.basis == "statistical" for judgement in result.judgements()):
        return "Simulation left it undecided, and the notes below say why. Near the threshold, --effort decides more."
    return "The notes below say why."
