"""What the verification tests share."""

from dataclasses import replace
from unittest import mock

import pytest
from onnx import numpy_helper

from tensorwood.base import child
from tensorwood.base.errors import ChildError
from tensorwood.base.progress import silent
from tensorwood.host import walk
from tensorwood.runtime.session import Session


class SameProcess:
    """Runs the real library without a child, whose start-up would be most of each test's time."""

    def __init__(self, name):
        self._kept = None

    def keep(self, factory, *args, **_):
        if getattr(args[0], "content", None) == b"":
            raise ChildError("It has no file.")  # A model that a test made up.
        # An adapter keeps some imports out of its own process, and must not do that to this one.
        with mock.patch.object(factory, "needless", (), create=True):
            self._kept = factory(*args)

    def invoke(self, method, *args, **_):
        return getattr(self._kept, method)(*(silent if each is child.report else each for each in args))

    def close(self):
        pass


@pytest.fixture(autouse=True)
def libraries_in_process(monkeypatch):
    monkeypatch.setattr("tensorwood.runtime.references.library.Child", SameProcess)
    for module in ("reference", "sides"):
        monkeypatch.setattr(
            f"tensorwood.verification.compare.{module}.Session",
            lambda *args, isolated, **options: Session(*args, **options),
        )


def with_forest(model, index=0, **changes):
    """The model with some fields of one stored forest replaced."""
    ensembles, ensemble = list(model.ensembles), model.ensembles[index]
    stored, lineage = replace(ensemble.stored, **changes), ensemble.lineage
    ensembles[index] = (
        ensemble.behind(replace(lineage, stored=stored)) if lineage else replace(ensemble, forest=stored)
    )
    return replace(model, ensembles=tuple(ensembles))


def changed(array, at, value):
    copy = array.copy()
    copy[at] = value
    return copy


def edit_table(graph, ending, edit):
    """Replace the first constant whose name ends like that by `edit` of it."""
    tables = (table for inner in walk.all_graphs(graph.graph) for table in inner.initializer)
    table = next(table for table in tables if table.name.endswith(ending))
    values = numpy_helper.to_array(table)
    table.raw_data = edit(values).astype(values.dtype).tobytes()


def faults(report):
    return [found for check in report.checks for found in check.findings if found.fails]
