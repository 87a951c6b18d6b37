"""Choosing the representation of zones, and of sets, that suits a model."""

from pta.model import RateInterval
from pta.model.semantics import Network
from pta.runtime.limits import Limits
from pta.zones.domain import Domain
from pta.zones.scope import Scope
from pta.zones.sets import Focus, Sets


def choose_sets(domain: Domain, timer: int | None, limits: Limits, focus: Focus = Focus.SCOPE) -> Sets:
    from pta.zones.matrices import Matrices
    from pta.zones.matrix_sets import MatrixSets

    if isinstance(domain, Matrices):
        return MatrixSets(domain, timer, limits, focus)
    from pta.zones.polyhedron_sets import PolyhedronSets

    return PolyhedronSets(domain, timer, limits)


def choose_domain(network: Network, scope: Scope) -> Domain:
    """Difference bound matrices where they can express the model, and general polyhedra elsewhere."""
    from pta.zones.matrices import Matrices, fits_matrices

    if fits_matrices(network):
        return Matrices(network, scope)
    from pta.zones.polyhedral import PolyhedralZones
    from pta.zones.segments import SegmentZones

    flows = (
        flow for automaton in network.model.automata for location in automaton.locations for flow in location.flows
    )
    if any(isinstance(rate, RateInterval) for _, rate in flows):  # then no zone is a segment
        return PolyhedralZones(network, scope)
    return SegmentZones(network, scope)
