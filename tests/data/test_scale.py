import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import tensorwood
from tensorwood.data.scale import scale_warnings

X = np.random.default_rng(0).normal(size=(60, 1))


@pytest.mark.parametrize(("rows", "warned"), [(X, False), (X * 5000, True), (X + 40, True)])
def test_cuts_that_huddle_in_the_middle_of_their_own_data_are_no_sign_of_another_scale(rows, warned):
    model = tensorwood.load(RandomForestRegressor(40, random_state=0).fit(X, X[:, 0] > 0.02))
    assert bool(scale_warnings(model, {"features": rows})) == warned
