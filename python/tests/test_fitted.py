"""Fitted models in `embed`, `optimize` and `counterfactual`, against their own predictions."""

import os
from functools import cache
from itertools import product

import modelling
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neural_network, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from xgboost import XGBClassifier, XGBRegressor

import milpc

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
TOWNS = ["east", "north", "west"]
DATA = pd.DataFrame(
    {
        "unit price": RANDOM.integers(10, 50, 400) / 10,
        "ads": RANDOM.integers(0, 6, 400),
        "town": RANDOM.choice(TOWNS, 400),
        "size": RANDOM.choice([1, 2, 4], 400),
    }
)
SALES = (
    np.sin(2 * DATA["unit price"]) * (1 + (DATA.town == "west")) - DATA["unit price"]
    + np.sqrt(DATA.ads) + (DATA["size"] == 2) + RANDOM.normal(0, 0.1, 400)
)  # fmt: skip
PRICES = np.linspace(1, 4.9, 781)
ALL = pd.DataFrame(product(PRICES, range(6), TOWNS, [1, 2, 4]), columns=DATA.columns)
REGION = {"town": TOWNS, "unit price": (1, 4.9), "ads": range(6), "size": [1, 2, 4]}
SMALL = {"n_estimators": 12, "max_depth": 3, "random_state": 0}
NETWORK = {"hidden_layer_sizes": (8, 6), "max_iter": 60, "solver": "lbfgs", "random_state": 0}
REGRESSORS = {
    "ridge": lambda: linear_model.Ridge(),
    "network": lambda: neural_network.MLPRegressor(**NETWORK),
    "tree": lambda: tree.DecisionTreeRegressor(max_depth=6, random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(**SMALL),
    "boosted": lambda: ensemble.GradientBoostingRegressor(**SMALL),
    "histogram": lambda: ensemble.HistGradientBoostingRegressor(max_iter=12, max_depth=3),
    "xgboost": lambda: XGBRegressor(**SMALL),
    "lightgbm": lambda: LGBMRegressor(**SMALL, verbose=-1),
}
CLASSIFIERS = {
    "logistic": lambda: linear_model.LogisticRegression(),
    "network": lambda: neural_network.MLPClassifier(**NETWORK),
    "forest": lambda: ensemble.RandomForestClassifier(**SMALL),
    "boosted": lambda: ensemble.GradientBoostingClassifier(**SMALL),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=12, max_depth=3),
    "xgboost": lambda: XGBClassifier(**SMALL),
    "lightgbm": lambda: LGBMClassifier(**SMALL, verbose=-1),
}


def pipeline(last):
    named = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    columns = make_column_transformer(
        (StandardScaler(), ["unit price"]),
        (MinMaxScaler(), ["ads"]),
        (named, ["town"]),
        (OneHotEncoder(drop="first"), ["size"]),
        sparse_threshold=0,
    )
    return make_pipeline(columns, last)


@cache
def regressor(name):
    return pipeline(REGRESSORS[name]()).fit(DATA, SALES)


@cache
def classifier(name, count):
    return pipeline(CLASSIFIERS[name]()).fit(DATA, pd.qcut(SALES, count, labels=False))


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_frame_is_matched_by_name_and_reaches_the_best_prices(name):
    model, solver = regressor(name), modelling.Highs()
    known = DATA.iloc[[7, 3, 11, 5]].drop(columns="unit price")
    prices = [solver.variable(1, 4.9) for _ in range(4)]
    embedding = milpc.embed(solver.model, model, known.assign(**{"unit price": prices}, note="x"))
    found = solver.minimize(-sum(embedding.y[:, 0]) - 0.9 * sum(prices))
    each = (pd.DataFrame({"unit price": PRICES, **row}) for row in known.to_dict("records"))
    wanted = sum((model.predict(rows) + 0.9 * PRICES).max() for rows in each)
    assert -1e-5 <= -found - wanted <= 0.05
    solution = embedding.solution()
    own = model.predict(known.assign(**{"unit price": solution.x[:, 0]})[DATA.columns])
    assert solution.y[:, 0] == pytest.approx(own, abs=1e-4) and solution.difference < 1e-4


@pytest.mark.parametrize("name", REGRESSORS)
def test_known_rows_give_the_predictions_at_the_data_itself(name):
    model, solver = regressor(name), modelling.Highs()
    embedding = milpc.embed(solver.model, model, DATA[:60])
    solver.minimize(embedding.y[0, 0])
    assert embedding.binaries == 0
    assert embedding.solution().y[:, 0] == pytest.approx(model.predict(DATA[:60]), abs=1e-5)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_is_embedded_by_its_scores(name, count):
    model, solver = classifier(name, count), modelling.Highs()
    price, known = solver.variable(1, 4.9), {"ads": 5, "town": "west", "size": 2}
    embedding = milpc.embed(solver.model, model, {"unit price": price, **known})
    for other in embedding.y[0, :-1]:
        solver.require(embedding.y[0, -1] >= other + 1e-5)
    leads = model.predict(pd.DataFrame({"unit price": PRICES, **known})) == count - 1
    assert -solver.minimize(-price) == pytest.approx(PRICES[leads].max(), abs=0.006)
    assert embedding.solution().difference < 1e-5


def test_probabilities_are_embedded_within_a_tolerance():
    solver, known = modelling.Highs(), {"ads": 2, "town": "west", "size": 2}
    x = {"unit price": solver.variable(1, 4.9), **known}
    with pytest.raises(milpc.Error, match="tolerance"):
        milpc.embed(solver.model, classifier("logistic", 2), x, probabilities=True)
    assert solver.model.getNumRow() == 0
    embedding = milpc.embed(
        solver.model, classifier("logistic", 2), x, probabilities=True, tolerance=0.01
    )
    solver.require(embedding.y[0, 1] >= 0.7)
    solver.minimize(-x["unit price"])
    assert embedding.solution().difference <= embedding.error <= 0.01


def plain_models():
    import lightgbm
    import xgboost

    numbers = DATA[["unit price", "ads"]].rename(columns={"unit price": "price"})
    native = DATA.astype({"town": "category"}).rename(columns={"unit price": "price"})
    ordinal = make_column_transformer((OrdinalEncoder(), ["town"]), remainder="passthrough")
    booster = xgboost.train({}, xgboost.DMatrix(numbers, SALES), 5)
    yield booster, numbers, lambda rows: booster.predict(xgboost.DMatrix(rows))
    for model, data in (
        (lightgbm.train({"verbose": -1}, lightgbm.Dataset(numbers, SALES), 5), numbers),
        (LGBMRegressor(**SMALL, verbose=-1, min_data_per_group=5).fit(native, SALES), native),
        (XGBRegressor(**SMALL).fit(numbers, SALES), numbers),
        (make_pipeline(ordinal, REGRESSORS["boosted"]()).fit(native, SALES), native),
    ):
        yield model, data, model.predict


def test_boosters_and_other_encoders():
    for model, data, predict in plain_models():
        best = milpc.optimize(model, data, maximize="y")
        rows = ALL.rename(columns={"unit price": "price"})[data.columns].astype(data.dtypes)
        assert best.objective == pytest.approx(predict(rows).max(), abs=1e-5)
        assert best.points[0].predictions["y"] == pytest.approx(best.objective, abs=1e-5)


def test_keras():
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [keras.Input((2,)), keras.layers.Dense(6, "relu"), keras.layers.Dense(1)]
    )
    solver = modelling.Highs()
    embedding = milpc.embed(solver.model, model, [solver.variable(1, 4.9), 3])
    wanted = model.predict(np.c_[PRICES, np.full_like(PRICES, 3)], verbose=0).min()
    assert solver.minimize(embedding.y[0, 0]) == pytest.approx(wanted, abs=1e-2)
    assert embedding.solution().difference < 1e-5


def test_an_export_that_differs_is_refused():
    sparse = make_pipeline(OneHotEncoder(), XGBRegressor(**SMALL)).fit(DATA[["ads", "size"]], SALES)
    with pytest.raises(milpc.Error, match="no answer would hold"):
        milpc.optimize(sparse, {"ads": range(6), "size": 2}, maximize="y")


def test_bad_features_are_refused_by_name():
    solver, model = modelling.Highs(), regressor("tree")
    row = {"unit price": solver.variable(1, 2), "ads": 1, "town": "west", "size": 1}
    for change, words in (
        ({"town": "south"}, "south"),
        ({"town": solver.variable(0, 2, whole=True)}, "'town' has named categories"),
        ({"size": 3}, "unknown categories"),
        ({"ads": None}, "'ads' takes a finite number"),
    ):
        with pytest.raises(milpc.Error, match=words):
            milpc.embed(solver.model, model, row | change)
    with pytest.raises(milpc.Error, match="lacks 'ads'"):
        milpc.embed(solver.model, model, DATA.drop(columns="ads"))
    with pytest.raises(milpc.Error, match="not been fitted"):
        milpc.embed(solver.model, pipeline(linear_model.Ridge()), DATA)


@pytest.mark.parametrize("name", REGRESSORS)
def test_optimize_by_name(name):
    model = regressor(name)
    limits = ["ads + `unit price` <= 5.5", "town != 'west' or size == 1"]
    best = milpc.optimize(model, REGION, maximize="y - 0.2*ads", subject_to=limits, timeout=20)
    allowed = ALL[
        (ALL.ads + ALL["unit price"] <= 5.5) & ((ALL.town != "west") | (ALL["size"] == 1))
    ]
    wanted = (model.predict(allowed) - 0.2 * allowed.ads).max()
    assert best.status == "optimal" and -1e-5 <= best.objective - wanted <= 0.02
    point = best.points[0].features
    own = model.predict(pd.DataFrame([point])[DATA.columns])[0]
    assert own - 0.2 * point["ads"] == pytest.approx(best.objective, abs=1e-5)


@pytest.mark.parametrize(
    "pair", [("boosted", "lightgbm"), ("network", "ridge"), ("network", "tree")]
)
def test_two_predictors_share_their_features(pair):
    models = dict(zip(("gain", "risk"), map(regressor, pair), strict=True))
    best = milpc.optimize(models, REGION, maximize="gain", subject_to="risk <= -1", timeout=20)
    wanted = models["gain"].predict(ALL)[models["risk"].predict(ALL) <= -1].max()
    assert best.status == "optimal" and -1e-5 <= best.objective - wanted <= 0.03
    assert best.points[0].predictions["risk"] <= -1 + 1e-5


@pytest.mark.parametrize("name", ["network", "xgboost"])
def test_the_best_few_are_those_of_a_sorted_list(name):
    model = regressor(name)
    best = milpc.optimize(model, REGION | {"unit price": 2.0}, minimize="y", best=7)
    rows = ALL[np.isclose(ALL["unit price"], 2)].assign(**{"unit price": 2.0})
    assert [p.objective for p in best.points] == pytest.approx(
        sorted(model.predict(rows))[:7], abs=1e-5
    )
    assert len({tuple(p.features.values()) for p in best.points}) == 7

    line = {"unit price": (1, 4.9), "ads": 1, "town": "west", "size": 1}
    prices = [
        p.features["unit price"]
        for p in milpc.optimize(model, line, maximize="y", best=3, apart=0.1).points
    ]
    assert len(prices) == 3 and np.diff(sorted(prices)).min() >= 0.39 - 1e-9


def test_the_probability_of_a_class_is_an_objective():
    model = classifier("boosted", 2)
    best = milpc.optimize(model, REGION | {"ads": 1}, maximize="y[1]")
    wanted = model.predict_proba(ALL[ALL.ads == 1])[:, 1].max()
    assert best.objective == pytest.approx(wanted, abs=1e-5)


COSTS = {"unit price": 1.0, "ads": 0.3, "town": 0.5, "size": 0.7}


def costs_from(row):
    change = (ALL[["town", "size"]] != row[["town", "size"]]).astype(float)
    change[["unit price", "ads"]] = (ALL[["unit price", "ads"]] - row[["unit price", "ads"]]).abs()
    return (change @ pd.Series(COSTS)).astype(float)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_counterfactual_class_costs_what_brute_force_finds(name, count):
    model = classifier(name, count)
    gives = model.predict(ALL) == count - 1
    for place, fixed in zip(
        np.flatnonzero(model.predict(DATA) == 0), ([], ["town"], ["ads", "size"]), strict=False
    ):
        row = DATA.iloc[place]
        found = milpc.counterfactual(
            model, row, count - 1, DATA, costs=COSTS, fixed=fixed, rising="ads"
        )
        allowed = gives & (row.ads <= ALL.ads) & (ALL[fixed] == row[fixed]).all(axis=1)
        if not allowed.any():
            assert found.status == "infeasible"
            continue
        assert found.status == "optimal" and found.bound <= found.cost
        assert -1e-4 <= costs_from(row)[allowed].min() - found.cost <= 0.006
        assert model.predict(pd.DataFrame([found.features]))[0] == count - 1
        assert not found.changes.keys() & set(fixed)


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_counterfactual_value_costs_what_brute_force_finds(name):
    model, row = regressor(name), DATA.iloc[SALES.argmin()]
    found = milpc.counterfactual(model, row, (-1.5, None), REGION, costs=COSTS)
    assert found.status == "optimal" and model.predict(pd.DataFrame([found.features]))[0] >= -1.5
    assert -1e-4 <= costs_from(row)[model.predict(ALL) >= -1.5].min() - found.cost <= 0.006
    assert milpc.counterfactual(model, row, (None, 50), REGION).changes == {}
    assert milpc.counterfactual(model, row, (50, None), REGION).status == "infeasible"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prize <= 1", "no 'prize'"),
        ("ads * y <= 1", "linear"),
        ("town <= 1", "category"),
        ("ads +", "syntax"),
        ("ads", "comparison"),
        ("abs(ads) < 2", "not made of"),
    ],
)
def test_bad_constraints_are_refused(text, words):
    with pytest.raises(milpc.Error, match=words):
        milpc.optimize(regressor("ridge"), REGION, maximize="y", subject_to=text)


@pytest.mark.parametrize("library", ["Highs", "Scip", "Gurobi"])
@pytest.mark.parametrize("step", [0.1, 0.5, -2.5, 5e4])
def test_a_feature_that_moves_in_steps_stays_on_its_side_of_each_threshold(library, step):
    counts = np.arange(9.0)[:, None]
    model = XGBRegressor(n_estimators=1, learning_rate=1, reg_lambda=0).fit(step * counts, counts)
    binned = make_pipeline(
        KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"), linear_model.Ridge()
    )
    for predictor in (model, binned.fit(step * counts, counts[:, 0]))[: 1 + (step != 0.1)]:
        for least, most, sign in ((1, 8, 1), (4, 6, 1), (0, 6, -1), (3, 4, -1)):
            solver = getattr(modelling, library)()
            count = solver.variable(0, 8, whole=True)
            embedding = milpc.embed(solver.model, predictor, [step * count])
            solver.require(count >= least)
            solver.require(count <= most)
            wanted = (sign * predictor.predict(step * counts[least : most + 1])).min()
            assert solver.minimize(sign * embedding.y[0, 0]) == pytest.approx(wanted, abs=1e-5)


def test_a_value_pinned_to_a_threshold_shows_in_the_difference():
    counts = np.arange(9.0)[:, None]
    model = XGBRegressor(n_estimators=1, learning_rate=1, reg_lambda=0).fit(counts / 2, counts)
    solver = modelling.Scip()
    x, count = solver.variable(0, 4), solver.variable(1, 8, whole=True)
    embedding = milpc.embed(solver.model, model, [x])
    solver.require(2 * x == count)
    found, solution = solver.minimize(embedding.y[0, 0]), embedding.solution()
    assert found <= 1 + 1e-5 and solution.difference == pytest.approx(1 - found, abs=1e-5)
    assert model.predict(solution.cleared) == pytest.approx(found, abs=1e-5)


def test_rows_are_matched_by_their_labels_or_refused():
    frame = pd.DataFrame({"a": [3.0, 1, 2], "b": [0.5, 0.25, 0.75]}).sort_values("a")
    model = linear_model.LinearRegression().fit(frame, 10 * frame.a + frame.b)
    wanted = dict(10 * frame.a + frame.b)
    cells = {(row, name): frame.at[row, name] for name in "ba" for row in frame.index}
    for x in (
        frame,
        dict(frame),
        {"a": frame.a, "b": list(frame.b)},
        {"a": frame.a, "b": frame.b.sort_index()},
        frame.to_dict("index"),
        frame.to_dict(),
        cells,
    ):
        for container in (dict, pd.Series):
            solver = modelling.Highs()
            y = {row: solver.variable() for row in (2, 0, 1)}
            milpc.embed(solver.model, model, x, container(y))
            solver.minimize(y[0])
            assert {row: solver.model.val(v) for row, v in y.items()} == pytest.approx(wanted)
    paired = frame.set_axis(pd.MultiIndex.from_tuples([("s", 2), ("a", 1), ("t", 1)]))
    for container in (dict, pd.Series):
        solver = modelling.Highs()
        outputs = {row: solver.variable() for row in sorted(paired.index)}
        milpc.embed(solver.model, model, paired, container(outputs))
        assert solver.minimize(outputs["s", 2]) == pytest.approx(wanted[1])
    solver = modelling.Highs()
    for x, outputs, words in (
        ({"a": dict(frame.a), "b": list(frame.b)}, None, "out of order"),
        (frame.to_numpy(), dict.fromkeys((2, 0, 1), 0), "out of order"),
        (frame, dict.fromkeys("pqr", 0), "has the rows 'p'"),
        (frame.set_axis([1, 0], axis=1), None, "out of order"),
        ({"a": [1, 2], "c": [3, 4]}, None, "lacks 'b'"),
        ({"p": [1, 2], "q": [3, 4]}, None, "lacks 'a', 'b'"),
    ):
        with pytest.raises(milpc.Error, match=words):
            milpc.embed(solver.model, model, x, outputs)


def test_a_direction_leaves_the_usual_costs_alone():
    frame = pd.DataFrame({"a b": [0.0, 10, 0], "c": [0.0, 0, 10]})
    model = linear_model.LinearRegression().fit(frame, 2 * frame["a b"] + frame.c)
    found = milpc.counterfactual(model, {"a b": 8, "c": 1}, (19, None), frame, rising=["a b"])
    assert list(found.changes) == ["a b"] and found.cost == pytest.approx(0.1, abs=1e-4)


def test_more_estimators_by_name():
    spaced = LGBMRegressor(**SMALL, verbose=-1).fit(DATA[["unit price"]], SALES)
    best = milpc.optimize(spaced, DATA, maximize="y")
    assert best.objective == pytest.approx(spaced.predict(ALL[["unit price"]]).max(), abs=1e-5)

    model = classifier("logistic", 2)
    best = milpc.optimize(
        model, REGION, minimize="y[1]", subject_to="town in ['west'] and ads >= 4"
    )
    wanted = model.predict_proba(ALL[(ALL.town == "west") & (ALL.ads >= 4)])[:, 1].min()
    assert best.status == "optimal" and best.objective == pytest.approx(wanted, abs=1e-5)
    with pytest.raises(milpc.Error, match="and not 'West'"):
        milpc.optimize(model, REGION | {"town": ["West"]}, maximize="y[1]")

    margins = pipeline(linear_model.RidgeClassifier()).fit(DATA, SALES > -2)
    row = DATA.iloc[SALES.argmin()]
    found = milpc.counterfactual(margins, row, True, DATA, costs=pd.Series(COSTS))
    assert -1e-4 <= costs_from(row)[margins.predict(ALL)].min() - found.cost <= 0.006
