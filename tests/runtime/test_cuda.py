"""The advice for a card that CUDA cannot use. No card is needed: the installed wheel's own code is read."""

import importlib.metadata
import re
from dataclasses import replace

import pytest

from tensorwood.runtime import cuda
from tensorwood.runtime.cuda import Build, NvidiaCard

CUDA_13 = Build("1.32.0", 13, ((7, 5), (8, 0), (8, 6), (8, 9), (9, 0), (12, 0)), ())
CUDA_12 = Build("1.26.0", 12, ((6, 0), (7, 0), (7, 5), (8, 0), (8, 6), (9, 0)), ((9, 0),))
T4, V100, B200 = NvidiaCard("T4", (7, 5), 13), NvidiaCard("V100", (7, 0), 13), NvidiaCard("B200", (10, 0), 13)


def test_the_installed_wheel_tells_which_cards_it_has_code_for():
    if "onnxruntime-gpu" not in importlib.metadata.packages_distributions()["onnxruntime"]:
        assert cuda.build() is None
        return
    build = cuda.build()
    assert build.cuda >= 12
    assert all(build.runs_on(card) for card in [(7, 5), (8, 6), (8, 9)])
    assert not build.runs_on((3, 5))


@pytest.mark.parametrize(
    ("card", "build", "words"),
    [
        (None, CUDA_13, "No NVIDIA GPU with a working driver"),
        (T4, None, "has no CUDA provider"),
        (
            V100,
            CUDA_13,
            r"driver works, but the card has compute capability 7\.0.*only for 7\.5, 8\.0.*1\.26",
        ),
        (B200, CUDA_13, r"compute capability 10\.0"),
        (replace(T4, driver=12), CUDA_13, "driver is for CUDA 12.*needs CUDA 13: update.*1.26"),
        (NvidiaCard("K80", (3, 7), 11), CUDA_12, r"capability 3\.7.*Use --device webgpu\.$"),
        (T4, CUDA_13, 'are supported.*extra "cuda"'),
        (NvidiaCard("GTX 1080", (6, 1), 12), CUDA_12, "are supported"),
        (B200, CUDA_12, "are supported"),
    ],
)
def test_the_advice_names_what_is_in_the_way(card, build, words):
    assert re.search(words, cuda.advice(card, build))
