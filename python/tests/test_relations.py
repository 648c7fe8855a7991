"""The relations on fitted models and modules, against their own predictions."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import milpc

NAMES = ["income", "debt", "group"]
BOX = milpc.Box([0, 0, 0], [1, 1, 1], integers=[2])


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    table = pd.DataFrame(np.float32(random.uniform(size=(500, 3))), columns=NAMES)
    table["group"] = table["group"].round()
    return table, table @ [2, -1, 0.3] + random.normal(0, 0.3, 500)


def predict(model, *points):
    return model.predict(pd.DataFrame(np.float32(points), columns=NAMES))


@pytest.mark.parametrize("signs", [None, [1, -1, 0]])
def test_only_a_constrained_forest_is_monotone(loans, signs, tmp_path):
    forest = RandomForestRegressor(10, max_depth=5, monotonic_cst=signs, random_state=0)
    model = make_pipeline(StandardScaler(), forest).fit(*loans)
    found = milpc.monotone(model, BOX, rising="income", falling=["debt"], proof=tmp_path / "p")
    assert found.status == ("holds" if signs else "violated")
    if signs:
        claim = milpc.check(model, BOX, tmp_path / "p")
        assert (claim.kind, claim.bound) == ("monotone", found.bound)
        assert claim.details == {"rising": [0], "falling": [1]}
    else:
        assert np.diff(predict(model, found.x, found.other_x)) == pytest.approx(
            -found.reached, abs=1e-5
        )


def test_fairness_bounds_what_the_group_changes(loans):
    model = HistGradientBoostingRegressor(max_iter=20).fit(*loans)
    found = milpc.fairness(model, BOX, "group")
    flipped = loans[0].assign(group=1 - loans[0].group)
    assert found.status == "optimal"
    assert found.bound >= abs(model.predict(flipped) - model.predict(loans[0])).max()
    assert np.ptp(predict(model, found.x, found.other_x)) == pytest.approx(found.reached, abs=1e-5)
    assert milpc.fairness(model, BOX, 2, limit=found.bound).status == "holds"
    assert milpc.lipschitz(model, BOX).bound == np.inf
    with pytest.raises(milpc.Error, match="not among the names"):
        milpc.fairness(model, BOX, "age")


def test_linear_modules_have_their_closed_forms(tmp_path):
    torch.manual_seed(0)
    first, second = torch.nn.Linear(3, 1), torch.nn.Linear(3, 1)
    box = milpc.Box([-1] * 3, [1] * 3)
    gaps = [
        abs(a - b).sum().item()
        for a, b in zip(first.parameters(), second.parameters(), strict=True)
    ]
    found = milpc.compare(first, second, box, proof=tmp_path / "p")
    assert found.reached - 1e-6 <= sum(gaps) <= found.bound <= 1.011 * found.reached
    assert milpc.check(first, box, tmp_path / "p", other=second).bound == found.bound
    assert milpc.lipschitz(first, box, norm=2).bound == pytest.approx(
        first.weight.norm().item(), rel=0.011
    )
