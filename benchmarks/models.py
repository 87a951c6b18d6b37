"""Families of models whose size can be turned up. IMITATOR reads them too."""

from collections.abc import Sequence

from pta.readers.builder import ModelBuilder


def fischer(processes: int) -> ModelBuilder:
    """Fischer's mutual exclusion. Its exact exploration never stops without extrapolation."""
    model = ModelBuilder([f"x{i}" for i in range(1, processes + 1)], ["write", "patience"], {"turn": 0})
    for i in range(1, processes + 1):
        process = model.automaton(f"process{i}")
        process.location("idle").location("writing", f"x{i} <= write").location("waiting").location("critical")
        process.edge("idle", "writing", "turn = 0", updates=f"x{i} <- 0")
        process.edge("writing", "waiting", updates=f"x{i} <- 0; turn <- {i}")
        process.edge("waiting", "critical", f"x{i} >= patience & turn = {i}")
        process.edge("waiting", "idle", f"x{i} >= patience & turn <> {i}")
        process.edge("critical", "idle", updates="turn <- 0")
    return model


def metronomes(beats: int) -> ModelBuilder:
    """Two periodic signals and a third of period 1. Each order of their beats is a class: about beats**3 tiles."""
    model = ModelBuilder(["x", "y", "z"], ["p", "q"], {"xs": 0, "ys": 0, "zs": 0})
    for clock, period in [("x", "p"), ("y", "q"), ("z", "100")]:
        signal = model.automaton(f"signal_{clock}").location("beating", f"{clock} <= {period}").location("silent")
        count = f"{clock} <- 0; {clock}s <- {clock}s + 1"
        signal.edge("beating", "beating", f"{clock} = {period} & {clock}s < {beats - 1}", updates=count)
        signal.edge("beating", "silent", f"{clock} = {period} & {clock}s = {beats - 1}")
    return model


def pipeline(stages: int) -> ModelBuilder:
    """A job passes stages with a parametric delay each, and may miss a deadline: many parameters, few tiles."""
    model = ModelBuilder(["x", "total"], [f"d{i}" for i in range(stages)])
    job = model.automaton("job")
    for i in range(stages):
        job.location(f"stage{i}", f"x <= d{i}")
        job.edge(f"stage{i}", f"stage{i + 1}", f"x = d{i} & total <= {5 * stages}", updates="x <- 0")
        job.edge(f"stage{i}", "late", f"total > {5 * stages}")
    job.location(f"stage{stages}").location("late")
    return model


def workers(count: int) -> ModelBuilder:
    """Independent workers with a clock each, in every interleaving: many clocks and many states."""
    model = ModelBuilder([f"x{i}" for i in range(count)], ["least", "most"])
    for i in range(count):
        worker = model.automaton(f"worker{i}").location("busy", f"x{i} <= most + {i}").location("resting")
        worker.edge("busy", "resting", f"x{i} >= least + {i}")
    return model


def relay(runners: int) -> ModelBuilder:
    """Each automaton waits for its turn, and then hands it on: many automata and few states."""
    model = ModelBuilder(["x"], ["p"], {"turn": 0})
    for i in range(runners):
        runner = model.automaton(f"runner{i}").location("waiting").location("running", "x <= p").location("done")
        runner.edge("waiting", "running", f"turn = {i}", updates="x <- 0")
        runner.edge("running", "done", "x >= 1", updates=f"turn <- {i + 1}")
    return model


def task_set(tasks: Sequence[tuple[int, int, int | str]], preemptive: bool) -> ModelBuilder:
    """Periodic tasks on one processor, in falling priority: each has its least and greatest cost, and its period.

    A period may be a parameter's name. `missed` is set when a task is not done at its next release.
    """
    numbers, periods = range(len(tasks)), [period for _, _, period in tasks]
    works = [f"work{i}" for i in numbers] if preemptive else ["work"] * len(tasks)
    clocks = [*(f"age{i}" for i in numbers), *dict.fromkeys(works)]
    flags = dict.fromkeys([*(f"ready{i}" for i in numbers), "missed"], True) | {"missed": False}
    model = ModelBuilder(clocks, [period for period in periods if isinstance(period, str)], flags)
    processor = model.automaton("processor").location("choosing", urgent=True)
    timer = model.automaton("timer").location("on", " & ".join(f"age{i} <= {periods[i]}" for i in numbers))
    stopped = dict.fromkeys(works, 0) if preemptive else {}
    processor.location("idle", rates=stopped)
    processor.edge("choosing", "idle", " & ".join(f"not ready{i}" for i in numbers))
    for i, (least, most, period) in enumerate(tasks):
        processor.location(f"runs{i}", f"{works[i]} <= {most}", rates={c: 0 for c in stopped if c != works[i]})
        first = " & ".join([*(f"not ready{j}" for j in range(i)), f"ready{i}"])
        processor.edge("choosing", f"runs{i}", first, updates="" if preemptive else "work <- 0")
        processor.edge(f"runs{i}", "choosing", f"{works[i]} >= {least}", updates=f"ready{i} <- False; {works[i]} <- 0")
        release = f"missed <- missed | ready{i}; ready{i} <- True; age{i} <- 0"
        timer.edge("on", "on", f"age{i} = {period}", action="release", updates=release)
        processor.edge(f"runs{i}", "choosing" if preemptive else f"runs{i}", f"{works[i]} < {most}", action="release")
    processor.edge("idle", "choosing", action="release")
    return model
