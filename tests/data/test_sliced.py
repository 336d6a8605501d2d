import pickle

import numpy as np
import pytest

from tensorwood.data.match import Rows


@pytest.mark.parametrize("count", [0, 1, 70_000])
def test_extra_columns_come_through_a_pickle_unchanged(count):
    ids = np.array([f"é{number}" for number in range(count)], np.dtypes.StringDType())
    rows = pickle.loads(pickle.dumps(Rows({}, np.arange(count), {"id": ids}, "note")))
    assert rows.extra["id"].dtype == ids.dtype
    assert rows.extra["id"].tolist() == ids.tolist()
    assert (len(rows), rows.note) == (count, "note")
