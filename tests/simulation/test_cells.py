"""Runs on cells against runs at points, with the same random numbers."""

import random
from fractions import Fraction

import pytest

from pta.geometry.polyhedra import Polyhedron
from pta.linear import box_piece, constraint
from pta.native.terms import NotAffine
from pta.readers import parse_model
from pta.readers.properties import parse_property
from smc.cells.counts import BINS, CellNode
from smc.cells.sampler import CellSampler
from smc.sampler import Sampler
from synthesis.verdicts.sampling.cells import ConvexCell, Cube
from tests.simulation.support import network

pytestmark = pytest.mark.filterwarnings("ignore")
BOX = [(1, 5), (1, 5)]
PATHS = [
    "F<=7 n = 2",
    "F<=p+q n = 1",
    "G<2*q n < 2",
    "n < 2 U<=9 loc[B] = l1 & n = 1",
    "(F<=p n = 1) | (G<=5 loc[A] = l0)",
    "F[q,8] (n = 1 & x <= p)",
]


def random_model(rng):
    """Whole bounds make ties on the faces of cells, where strict and weak comparisons differ."""

    states_delays = rng.random() < 0.6  # a timelock would cut such a delay short, which is an error

    def time():
        return rng.choice(["p", "q", "p", "q", "p + 1", "p + q", "2", "3", "q/2"])

    def location(name, clock, index):
        deadline, goal = time(), f"l{rng.randrange(2)}"
        update = f"{clock} := 0" + rng.choice(["", ", n := mod(n + 1, 3)", ", n := mod(n + 1, 3)", ", n := 0"])
        stay, guard = rng.choice(
            [
                (f"{clock} <= {deadline}", "True"),
                (f"{clock} <= {deadline}", f"{clock} = {deadline}"),
                (f"{clock} <= {deadline}", f"{clock} = {deadline}"),
                (f"{clock} <= {deadline}", f"{clock} {rng.choice(['>', '>=', '<', '<='])} {time()}"),
                (f"True delay {{ exponential(1/{rng.choice('pq')}) }}", rng.choice(["True", f"{clock} >= q"])),
                (f"True delay {{ exponential({rng.choice('pq')}) }}", "True"),
                (f"True delay {{ uniform(1, 1 + {time()}) }}", "True"),
            ][: 7 if states_delays else 4]
        )
        target = rng.choice([f"goto {goal}", "choose { 1/3: goto l0; 2/3: goto l1; }"])
        edges = [f"when {guard} sync {name.lower()} do {{ {update} }} {target};"]
        if "delay" not in stay:
            edges.append(
                f"when {clock} = {deadline}{' & n > 0' * (not states_delays)} do {{ {clock} := 0 }} goto l{1 - index};"
            )
        other = "b" if name == "A" else "a"
        edges.append(f"when True sync {other} {rng.choice([f'goto l{index}', f'do {{ {clock} := 0 }} goto {goal}'])};")
        return f"loc l{index}: invariant {stay} {' '.join(edges)}"

    automata = {
        name: (actions, "\n".join(location(name, clock, index) for index in range(2)))
        for name, clock, actions in (("A", "x", "a!, b"), ("B", "y", "a, b!"))
    }
    return network(automata, declarations="n : int; p, q : parameter;", discrete="n := 0")


def random_cells(rng, whole):
    """The leaves of a tree in preorder, with whole and slanted faces that are open on one side."""

    def below(cell, level):
        slopes = rng.choice([(1, 0), (0, 1), (1, -1), (1, 1), (2, -1)])
        through = [round(value) for value in cell.centre]
        face = constraint(slopes, -sum(a * b for a, b in zip(slopes, through, strict=True)), rng.choice([">", ">="]))
        halves = cell.cut(face) if level < 5 else []
        direction = None if halves else cell.direction(cell.cube.halves * [rng.uniform(-1, 1) for _ in BOX])
        yield cell, level, direction
        for half in halves:
            yield from below(half, level + 1)

    return list(below(whole, 0))


def agreements(model, path, rng, runs):
    """How often a run was sure at a point. Each time, the run at that point has the same outcome."""
    query, shape = parse_property(f"P=? [ {path} ]", model).formula, Polyhedron(2, box_piece(BOX))
    whole = ConvexCell(Cube(BOX), shape)
    cells, at_points = random_cells(rng, whole), Sampler(model, query)
    on_cells = CellSampler.compile(model, query, BOX, shape)
    nodes = [CellNode(cell.shape, level, True, direction and direction.plane) for cell, level, direction in cells]
    counts = [on_cells.count(nodes, 7, [run]) for run in range(runs)]
    points = [(p, q) for p in range(1, 6) for q in range(1, 6)]
    points += [tuple(Fraction(rng.randint(64, 320), 64) for _ in BOX) for _ in range(25)]
    leaves, sure = [(index, cell, way) for index, (cell, _, way) in enumerate(cells) if way], 0
    for point in points:
        ((leaf, (index, cell, way)),) = [each for each in enumerate(leaves) if each[1][1].polyhedron.holds(point)]
        height = (way.plane[0] + way.plane[1:] @ cell.cube.places([point])[0]) * BINS
        at_points.set_point(point)
        for run, count in enumerate(counts):
            succeeds = count.sure[index, 0] or any(
                step < height - 1e-6 for step in count.succeeds_above[leaf].nonzero()[0]
            )
            fails = count.sure[index, 1] or any(step > height + 1e-6 for step in count.fails_below[leaf].nonzero()[0])
            if succeeds or fails:
                tally, sure = at_points.tally(7, run, 1), sure + 1
                assert (tally.successes, tally.undecided, bool(fails)) == (bool(succeeds), 0, not succeeds), (
                    point,
                    run,
                )
    return sure / runs / len(points)


@pytest.mark.parametrize("seed", range(10))
def test_a_run_that_is_sure_on_a_cell_has_that_outcome_at_its_points(seed):
    rng = random.Random(seed)
    assert agreements(random_model(rng), PATHS[seed % len(PATHS)], rng, 40) > 0.05


@pytest.mark.parametrize(
    "commands",
    [
        "ctmc MODULE [] s < 3 -> p : (s' = s + 1); [] s > 0 -> q * q / p : (s' = s - 1);",
        "dtmc MODULE [] s < 3 -> p / (p + q) : (s' = s + 1) + q / (p + q) : (s' = max(s - 1, 0));",
    ],
)
def test_rates_and_probabilities_may_be_parameters(commands):
    text = commands.replace("MODULE", "const double p; const double q; module m s : [0..3];") + " endmodule"
    model = parse_model(text, "prism", parameters=["p", "q"])
    assert agreements(model, "F<=4 s = 2", random.Random(1), 60) > 0.2


def test_clocks_that_start_differently_across_the_box_are_left_to_points():
    model = parse_model(
        "var x : clock; p, q : parameter; automaton A actions: ; loc l: invariant True end"
        " init := { discrete = loc[A] := l; continuous = x >= p - 3 & x >= 0; } end"
    )
    query = parse_property("P=? [ F<=1 x > 2 ]", model).formula
    with pytest.raises(NotAffine):
        CellSampler.compile(model, query, BOX, Polyhedron(2, box_piece(BOX)))
