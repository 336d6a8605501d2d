"""A wrapper with one saved field replaced is refused, or is a model that converts and runs."""

import pickle
from contextlib import suppress

import numpy as np
import pytest

import tensorwood
from tensorwood.formats.pickles.read import read_saved
from tensorwood.formats.pickles.records import Record
from tensorwood.formats.sklearn.dispatch import read_model
from tests.support.running import run_on_cpu
from tests.support.wrappers import ROWS, case

ODD = [None, -1, 0, 7, np.nan, np.inf, "text", [], [None], {}, np.zeros(0), np.ones((2, 2)), Record("x", "Y")]


def fields(value):
    """Those of the wrappers and linear models. The trees' readers have tests of their own."""
    if isinstance(value, list | tuple):
        for member in value:
            yield from fields(member)
    elif isinstance(value, Record) and value.library == "sklearn" and "tree_" not in value:
        for name, held in value.fields.items():
            yield value, name
            yield from fields(held) if "Forest" not in value.name else ()


def damaged(name, rng, count):
    record = read_saved(pickle.dumps(case(name)))
    places = [(owner, key) for owner, key in fields(record) if "_" in (key[0], key[-1]) or rng.random() < 0.2]
    for at in rng.integers(len(places), size=count):
        owner, key = places[at]
        kept = owner.state[key]
        sized = isinstance(kept, list | np.ndarray) and np.ndim(kept if isinstance(kept, np.ndarray) else [0])
        choices = [*ODD, *([kept[:1], kept[1:], kept[::-1]] * 4 if sized else [])]
        owner.state[key] = choices[rng.integers(len(choices))]
        yield record
        owner.state[key] = kept


@pytest.mark.parametrize("name", ["isotonic of three", "stack", "soft vote", "normal quantiles", "median"])
def test_a_damaged_wrapper_raises_only_our_error(name):
    for record in damaged(name, np.random.default_rng(0), 12):
        with suppress(tensorwood.ModelError):
            graph = tensorwood.convert(read_model(record)).graph
            run_on_cpu(graph, {"features": ROWS[:3].to_numpy(np.float32)})
