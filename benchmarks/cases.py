"""What is timed: each case is a command of ours and, where a peer can do the same job, its arguments."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.models import fischer, metronomes, pipeline, relay, task_set, workers
from pta.readers.builder import ModelBuilder

STUDIES = Path(__file__).parents[1] / "casestudies"
LARGE = Path(__file__).parent / "large"
Words = list[str | Path]


class Case(NamedTuple):
    group: str
    name: str
    ours: Words
    imitator: Words | None = None
    tchecker: Words | None = None


def _grid(group: str, name: str, model: Path, box: Path) -> Case:
    return Case(group, name, ["cartography", box, "--model", model, "--cover", "grid"], [model, box, "-no-random"])


def library_cases(library: Path) -> Iterator[Case]:
    """Models of IMITATOR's own benchmark library."""
    for name, folder, model, box in [
        ("root contention", "RCP", "RCP.imi", "RCP.v0"),
        ("flip-flop, 4 parameters", "Hardware/Flipflop", "flipflop-4D.imi", "flipflop-BCcover.imiprop"),
        ("SPSMALL", "Hardware/SPSMALL", "spsmall.imi", "spsmall-BCcover2.imiprop"),
        ("CSMA/CD, backoff 1", "CSMACD", "CSMACD-bc1.imi", "CSMACD-BCcover.imiprop"),
        ("CSMA/CD, backoff 2", "CSMACD", "CSMACD-bc2.imi", "CSMACD-BCcover.imiprop"),
    ]:
        yield _grid("cartography", name, library / folder / model, library / folder / box)
    non_preemptive = "Scheduling/non_preemptive_scheduling/NP_FPS_3tasks"
    for name, folder, model, query in [
        ("job shop 3x4, EF", "Jobshop", "jobshop_3_4", "jobshop_3_4-EF"),
        ("LA02, 5 parameters, EF", "Scheduling/LA02", "LA02-2_5param", "LA02-EF"),
        ("LA02, 3 jobs, EF", "Scheduling/LA02", "LA02-3_inst", "LA02-EF"),
        ("LA02, deadline, EF", "Scheduling/LA02", "LA02_deadline-3_1param", "LA02_deadline-EF"),
        ("LA02, deadline, EFpmin", "Scheduling/LA02", "LA02_deadline-3_1param", "LA02_deadline-EFpmin"),
        ("3 tasks, AGnot", non_preemptive, "JLR13_3tasks_npfp-50_2", "JLR13_3tasks_npfp-AGnot"),
    ]:
        files: Words = [library / folder / f"{model}.imi", library / folder / f"{query}.imiprop"]
        yield Case("synthesis", name, ["synthesize", *files], files)
    stem = library / "Scheduling/preemptive_scheduling/uniproc_fp_idle_sched_3tasks_2params"
    yield _grid("synthesis", "preemptive tasks, cartography", stem.with_suffix(".imi"), stem.with_suffix(".v0"))
    unmerged = ["-merge", "none", "-comparison", "none"]
    for name, model, query, fastest in [
        ("accel, EF", "PTPM/accel/accel-1000", "accel-EF", [*unmerged, "-no-cumulative-pruning"]),
        ("accel, EFpmin", "PTPM/accel/accel-1000", "accel-EFpmin", []),
        ("gear, EF", "PTPM/gear/gear-1000", "gear-EF", [*unmerged, "-no-cumulative-pruning"]),
        ("blowup, EFpmin", "PTPM/blowup/blowup-1000", "blowup-EFpmin", unmerged),
        ("CSMA/CD, backoff 9, EF", "CSMACD/CSMACD-bc9", "CSMACD-EF", []),
        ("FMTV, EF", "Scheduling/Thales_FMTV_Challenge/FMTV/FMTV1/FMTV_1_A1", "FMTV_1_A1-EF", []),
        ("SLAF14, AGnot", "Scheduling/preemptive_scheduling/SLAF14/SLAF14_3", "SLAF14_3-AGnot", []),
    ]:
        files = [library / f"{model}.imi", (library / model).with_name(f"{query}.imiprop")]
        yield Case("wide", name, ["synthesize", *files], [*files, *fastest])


def large_graph_cases() -> Iterator[Case]:
    """Each model has a twin in TChecker's language, at one point. Its time stands beside ours for all values, too."""
    families = {
        "fischer": ("users > 1", "write=10,patience=10"),
        "csma": ("garbled = 1", "frame=808,spread=26"),
        "crossing": ("danger = 1", "arrive=3,leave=5,lower=2"),
        "ring": ("holders > 1", "rotation=600,slot=20"),
        "philosophers": ("eating > 3", "patience=3,appetite=10"),
    }
    for group, sizes in (("one point", (9, 10, 6, 12, 7)), ("all values", (8, 8, 6, 12, 7))):
        for (family, (bad, point)), size in zip(families.items(), sizes, strict=True):
            model, safe = LARGE / f"{family}{size}.imi", ["--property", f"A [ G !({bad}) ]"]
            ours: Words = (
                ["check", model, "--at", point, *safe] if group == "one point" else ["synthesize", model, *safe]
            )
            yield Case(group, model.stem, ours, tchecker=["-a", "covreach", "-l", "bad", model.with_suffix(".tck")])
    for name, query in (("no deadlock", "A[] not deadlock"), ("leads-to", "Train(0).Near --> Train(0).On")):
        yield Case("beyond safety", f"gate7, {name}", ["check", LARGE / "gate7.xta", "--property", query])


def own_cases(folder: Path) -> Iterator[Case]:
    """The case studies, and generated models, which are written to `folder`."""

    def files(name: str, model: ModelBuilder, query: str) -> tuple[Path, Path]:
        (folder / f"{name}.imi").write_text(model.text())
        (folder / f"{name}.imiprop").write_text(f"property := #synth {query};\n")
        return folder / f"{name}.imi", folder / f"{name}.imiprop"

    rcp = STUDIES / "rcp"
    yield Case("studies", "root contention, one tile", ["imitate", rcp / "rcp.imi", "--pi0", rcp / "rcp.pi0"])
    for name, box in [
        ("simulation", "V0.box"),
        ("Pmin, 3 rounds", "three_rounds.box"),
        ("Pmin, 5 rounds", "five_rounds.box"),
    ]:
        yield Case("studies", f"root contention map, {name}", ["cartography", rcp / box, "--plot", "map.png"])
    yield Case("studies", "memory write path, A [ G ]", ["cartography", STUDIES / "memory_write" / "V0.box"])

    square = "BCcover(p = 1..300 & q = 1..300)"
    yield _grid("generated", "3 beats", *files("beats3", metronomes(3), square))
    yield _grid("generated", "4 beats", *files("beats4", metronomes(4), square))
    huge = files("huge", metronomes(3), "BCcover(p = 1..1000000 & q = 1..1000000)")
    yield _grid("large", "3 beats, 10^12 points", *huge)._replace(imitator=None)
    for beats in (6, 10):
        yield _grid("large", f"{beats} beats", *files(f"beats{beats}", metronomes(beats), square))._replace(
            imitator=None
        )
    wide = files("wide", pipeline(30), f"BCcover({' & '.join(f'd{i} = 1..10' for i in range(30))})")
    yield _grid("large", "30 parameters", *wide)._replace(imitator=None)
    for name, model, point in [
        ("13 clocks", workers(13), "least = 1 & most = 20"),
        ("17 clocks", workers(17), "least = 1 & most = 20"),
        ("Fischer, 6 processes", fischer(6), "write = 2 & patience = 3"),
    ]:
        path, query = files(name.replace(" ", ""), model, f"IM({point})")
        yield Case("large", f"one tile, {name}", ["imitate", path, "--pi0", query])

    yield _grid(
        "large",
        "Fischer, 3 processes",
        LARGE / "fischer3.imi",
        files("ratios", fischer(3), "BCcover(write = 1..20 & patience = 1..20)")[1],
    )._replace(imitator=None)
    for count in (100, 1000):
        yield Case(
            "large",
            f"{count:,} automata in turn",
            ["synthesize", *files(f"relay{count}", relay(count), f"EF(turn = {count})")],
        )
    periods = ["--integers", "--within", "CONTROL_PERIOD=20..25,control_cost=6..6,logger_cost=20..24"]
    yield Case(
        "large",
        "3 tasks, whole periods",
        ["synthesize", STUDIES / "scheduling" / "tasks.imi", "#synth AGnot(missed)", *periods],
    )
    for name, costs in (("preemptive", (2, 6, 9)), ("non-preemptive", (2, 4, 5))):
        tasks = task_set(list(zip(costs, costs, (10, "p", "q"), strict=True)), name == "preemptive")
        ranges = ["--integers", "--within", "p=10..40,q=20..60"]
        yield Case(
            "large",
            f"3 tasks, {name}, 1,271 pairs of periods",
            ["synthesize", *files(name, tasks, "AGnot(missed)"), *ranges],
        )

    tandem = STUDIES / "tandem_network" / "tandem.sm"
    transient = ["--const", "N=10", "--property", 'P=? [ F<=100 "last_full" ]', "--samples", "400000"]
    yield Case("simulation", "4 queues, F<=100", ["smc", tandem, *transient, "--seed", "1"])
    timed = ["--at", rcp / "rcp.pi0", "--property", "P=? [ F<=400 loc[observer] = elected ]", "--samples", "1000000"]
    yield Case("simulation", "root contention, F<=400", ["smc", rcp / "rcp.imi", *timed, "--seed", "1"])
    for name, model_path, size, label in [
        ("4 queues of 99", tandem, 99, "last_full"),
        ("32 queues of 99", STUDIES / "delta_network" / "delta_4x8.sm", 99, "last_stage_full"),
        ("Coxian tandem of 7,500", STUDIES / "coxian_tandem" / "coxian.sm", 7500, "system_full"),
    ]:
        query_words = ["--const", f"N={size}", "--property", f'S<0.001 [ "{label}" ]', "--delta", "0.00025"]
        yield Case("steady", name, ["smc", model_path, *query_words, "--seed", "1"])
