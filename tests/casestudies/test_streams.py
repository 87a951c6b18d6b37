"""The studies of video, audio, image processing and CAN: their pages and the product, against plain simulators."""

import numpy as np
import pytest

import smc
from pta.readers.boxes import read_box
from tests.casestudies import streams
from tests.casestudies.pages import STUDIES, says

RUNS = 40_000


def image_is_good(deadline, variation, runs):
    finished, varied = streams.image_times(0, runs)
    return (finished <= deadline) & (varied <= variation)


ORACLES = {
    "video_decoder": (streams.video_plays, [(100, 22), (170, 15), (180, 24)]),
    "audio_network": (streams.audio_plays, [(40, 10), (100, 25), (200, 45)]),
    "can_bus": (
        lambda period, deadline, runs: streams.can_worst_responses(period, runs // 4) <= deadline,
        [(2, 4), (5, 2.5)],
    ),
    "image_pipeline": (image_is_good, [(114, 4), (130, 2)]),
}


@pytest.mark.parametrize("study", ORACLES)
def test_the_property_of_each_box(study):
    box, (oracle, points) = read_box(STUDIES / study / "V0.box"), ORACLES[study]
    simulation = smc.Simulation(box.model, box.properties[0].formula)
    for point in points:
        expected = oracle(*point, RUNS).mean()
        tally = simulation.source(dict(zip(box.order, point, strict=True)), seed=1)(0, 10_000)
        assert 0.05 < expected < 0.95 and tally.successes / tally.runs == pytest.approx(expected, abs=0.02), point


def test_the_figures_on_the_pages():
    delays = [delay for delay in range(80, 201, 10) if streams.video_plays(delay, 22, 5000).mean() >= 0.9]
    assert says("video_decoder", f"from about {delays[0]} to {delays[-1]} ms")
    usual, best = streams.audio_plays(100, 25, RUNS).mean(), streams.audio_plays(10_000, 35, RUNS).mean()
    assert says("audio_network", f"with probability {usual:.2f}", f"more than {best:.2f}")
    responses = streams.can_worst_responses(2, 20_000)
    least = np.quantile(responses, 0.9, method="higher")
    assert says("can_bus", f"with probability {(responses <= 6).mean():.2f}", f"about {least:.1f} ms")
    for ahead in (0, 2):
        finished, varied = np.quantile(streams.image_times(ahead, 100_000), 0.99, axis=1)
        assert says("image_pipeline", f"| {ahead} | {finished:.0f} ms | {varied:.1f} ms |")
