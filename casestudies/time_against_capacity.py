"""Draws the time of a steady-state verdict against the capacity of the queues, for the three queueing studies.

Run it from the repository's root: python casestudies/time_against_capacity.py
"""

import time
from pathlib import Path

from matplotlib.figure import Figure

import smc
from pta.readers import read_model
from pta.readers.properties import parse_property
from pta.runtime.limits import NO_LIMITS
from pta.runtime.pictures import picture_bytes
from smc.steady.equations import long_run_mean
from smc.steady.rates import averaged_value
from smc.steady.states import Explorer

FOLDER = Path(__file__).parent
MOST_SOLVED = 1 << 19
# Title, file, label, capacities, and the largest of them that is also solved.
STUDIES = [
    ("Tandem of 4 queues", "tandem_network/tandem.sm", "last_full", [2, 5, 10, 20, 40, 99], 20),
    ("Delta network, 2 × 4", "delta_network/delta_2x4.sm", "last_stage_full", [1, 2, 3, 4, 10, 30, 99], 4),
    ("Delta network, 4 × 8", "delta_network/delta_4x8.sm", "last_stage_full", [1, 3, 10, 30, 99, 1000], 0),
    ("Coxian tandem", "coxian_tandem/coxian.sm", "system_full", [3, 10, 30, 100, 300, 1000, 7500], 300),
]


def seconds(path: Path, query: str, capacity: int, solve: bool) -> float:
    start = time.process_time()
    model = read_model(path, {"N": capacity})
    if solve:
        value = averaged_value(model, parse_property(query, model).formula)
        long_run_mean(*Explorer(model, value).explore(MOST_SOLVED, NO_LIMITS))
    else:
        assert smc.check(model, query, delta=0.00025, alpha=0.01, seed=1).method.startswith("perfect sampling")
    return time.process_time() - start


def main() -> None:
    figure = Figure(figsize=(10, 3.1), layout="constrained")
    figure.suptitle("Deciding S<0.001 [ full ] with δ = 0.00025 and α = β = 0.01")
    panels = figure.subplots(1, len(STUDIES), sharey=True)
    seconds(FOLDER / STUDIES[0][1], "S<0.5 [ q1=0 ]", 1, solve=False)  # loads the libraries
    for axes, (title, file, label, capacities, most_solved) in zip(panels, STUDIES, strict=True):
        for solve, name, style, colour in [
            (False, "perfect sampling", "o-", "#0072b2"),
            (True, "numerical solution", "s--", "#d55e00"),
        ]:
            sizes = [capacity for capacity in capacities if not solve or capacity <= most_solved]
            times = [seconds(FOLDER / file, f'S<0.001 [ "{label}" ]', size, solve) for size in sizes]
            axes.loglog(sizes, times, style, color=colour, markersize=4, label=name)
        axes.set(title=title, xlabel="capacity N")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("CPU seconds, without start-up")
    panels[2].legend(loc="upper left")
    (FOLDER / "time_against_capacity.png").write_bytes(picture_bytes(figure, "png"))


if __name__ == "__main__":
    main()
