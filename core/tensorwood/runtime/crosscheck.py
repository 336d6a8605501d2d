"""Holding a device's predictions against the CPU's, where its arithmetic departs from the standard."""

import numpy as np

from tensorwood.base.errors import DeviceError
from tensorwood.model.arrays import Array, Bools
from tensorwood.model.phrases import counted
from tensorwood.runtime.devices import USE_THE_CPU, Device

_ROUNDING = {4: 1e-5, 8: 1e-12}
"""By bytes of a float: what adding in another order may change, as a share of an output's largest value."""


def refuse_differences(
    found: dict[str, Array],
    expected: dict[str, Array],
    device: Device,
    before: int = 0,
    sizes: dict[str, float] | None = None,
) -> None:
    """`found` is from the device, and `expected` from onnxruntime on the CPU.

    For a table in batches, `before` counts the earlier rows, and `sizes` keeps each output's largest value.
    """
    sizes = {} if sizes is None else sizes
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f":
            sizes[name] = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=sizes.get(name, 0)))
        if (rows := np.flatnonzero(_differing(found[name], wanted, sizes.get(name, 0)))).size:
            raise DeviceError(
                f"{device.description} gives a wrong “{name}” for {counted(len(rows), 'row')}, first row "
                f"{before + rows[0] + 1:,} of the data. On this device {' and '.join(device.departures)}. "
                "Convert the model again, with float32 input, and check it with verify --device "
                f"{device.name}. {USE_THE_CPU}"
            )


def _differing(found: Array, wanted: Array, largest: float) -> Bools:
    """[rows]"""
    if found.shape != wanted.shape:
        return np.ones(wanted.shape[:1] or 1, bool)
    if wanted.dtype.kind == "f":
        slack = _ROUNDING.get(wanted.itemsize, 0) * largest
        same = np.isclose(found, wanted, rtol=0, atol=slack, equal_nan=True)
    else:
        same = found == wanted
    return ~np.atleast_1d(same.all(axis=tuple(range(1, same.ndim))))
