"""Values that carry labels, always given in another order than the model's."""

from collections import namedtuple

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
import xarray as xr
from conftest import IMAGE, MODEL, dense
from onnx import TensorProto, helper
from sklearn.preprocessing import StandardScaler

import milpc


def named():
    """gap = age − income, and total = age + income."""
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.DOUBLE, [1, 1]) for name in names]
        for names in (["age", "income"], ["gap", "total"])
    ]
    nodes = [
        helper.make_node(operator, ["age", "income"], [name])
        for operator, name in (("Sub", "gap"), ("Add", "total"))
    ]
    graph = helper.make_graph(nodes, "named", *ports)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def parameter(values):
    made = pyo.Param(list(values), initialize=values)
    made.construct()
    return made


NAMED = named()
UNNAMED, FORWARD = dense(2, 4, 2)
KINDS = {
    "dict": dict,
    "series": pd.Series,
    "listed series": lambda values: [pd.Series(values)],
    "row": lambda values: pd.DataFrame([values], index=[17]),
    "column": lambda values: pd.Series(values).to_frame("value"),
    "namedtuple": lambda values: namedtuple("Row", values)(**values),
    "record": lambda values: pd.DataFrame([values]).to_records(index=False),
    "xarray": lambda values: xr.DataArray(pd.Series(values)),
    "dataset": xr.Dataset,
    "pyomo": parameter,
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@each_kind
def test_every_value_is_matched_by_name(kind):
    def given(age, income):
        return kind({"income": income, "age": age})

    def upper(region):
        return milpc.bounds(NAMED, region).upper

    assert milpc.evaluate(NAMED, given(5, 1)).tolist() == [4, 6]
    assert upper((given(5, 1), given(7, 2))) == pytest.approx([6, 9])
    assert upper(milpc.Ball(given(5, 1), given(2, 0))) == pytest.approx([6, 8])
    assert upper(milpc.Ball([5, 1], 9, clip=(0, given(7, 2)))) == pytest.approx([7, 9])
    assert milpc.radius(NAMED, given(5, 1), eps=3).radius == pytest.approx(1, abs=1e-4)
    normalized = milpc.Network(NAMED, mean=given(1, 0), std=given(2, 1))
    assert milpc.evaluate(normalized, [5, 1]).tolist() == [1, 3]
    best = milpc.optimize(NAMED, (0, 1), maximize=kind({"total": 1, "gap": 0}))
    assert best.objective == pytest.approx(2)
    page = milpc.ir(NAMED, ([4, 0], [6, 2]), format="html", counterexample=given(5, 1))
    assert "This point satisfies every assertion" in page


@each_kind
def test_names_that_the_model_lacks_are_refused(kind):
    for model, values in (
        (UNNAMED, {"income": 1, "age": 5}),
        (NAMED, {"age": 5, "wage": 1}),
        (NAMED, {"age": 5}),
        (NAMED, {"age": 5, "income": 1, "height": 2}),
    ):
        with pytest.raises(milpc.Error, match=r"labels .*'age'"):
            milpc.bounds(model, (0, kind(values)))


@pytest.mark.parametrize("kind", [dict, pd.Series, KINDS["row"], KINDS["xarray"], parameter])
@pytest.mark.parametrize("labels", [(1, 0), (2, 1), ("X_1", "X_0")])
def test_an_index_that_counts_gives_the_order(kind, labels):
    x = kind(dict(zip(labels, [0.5, -1.0], strict=True)))
    assert milpc.evaluate(UNNAMED, x) == pytest.approx(FORWARD(np.array([-1, 0.5])))


def test_a_shuffled_frame_is_still_its_image():
    frame = pd.DataFrame(IMAGE).iloc[::-1, ::-1]
    assert milpc.evaluate(MODEL, frame).tolist() == milpc.evaluate(MODEL, IMAGE).tolist()


@pytest.mark.parametrize(
    ("region", "cause"),
    [
        ((0, pd.Series([1, 2], ["age", "age"])), "twice"),
        ((0, pd.Series([1, 2], [7, 3])), "labels 7, 3"),
        ((0, {1: 2}), "only 1 has"),
        ((0, {"age": [1, 2], "income": 1}), "'age' has 1"),
        ((0, {1, 2}), "no order"),
        ((0, xr.DataArray(np.ones((2, 2)), dims=["y", "x"])), "axes"),
        (namedtuple("Ranges", "age income")((0, 1), (2, 3)), "lower, upper"),
        (milpc.Ball([0, 0], 1, clip={0: -1, 1: 1}), "lower, upper"),
    ],
)
def test_what_has_no_one_reading_is_refused(region, cause):
    with pytest.raises(milpc.Error, match=cause):
        milpc.bounds(NAMED, region)


@pytest.mark.parametrize(
    ("inputs", "outputs"), [(["income", "age"], ["total", "gap"]), ([1, 0], [2, 1])]
)
def test_embedded_variables_are_matched_by_name_or_index(inputs, outputs):
    program = milpc.compile(NAMED, (0, 9))
    scaler = milpc.Scaler(offset=dict(zip(inputs, [10, 0], strict=True)))
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(inputs), pyo.Var([0], outputs)
    model.network = program.to_pyomo(model.x, model.y[0, :], input_scaler=scaler)
    model.x[inputs[0]].fix(11)
    model.goal = pyo.Objective(expr=-model.x[inputs[1]])
    pyo.SolverFactory("highs").solve(model)
    assert [model.y[0, name].value for name in outputs] == pytest.approx([10, 8])

    y = {name: cp.Variable() for name in outputs}
    embedding = program.to_cvxpy(pd.Series([11, 9], inputs), y, input_scaler=scaler)
    cp.Problem(cp.Minimize(0), embedding.constraints).solve(cp.HIGHS)
    assert [y[name].value for name in outputs] == pytest.approx([10, 8])


def test_a_scaler_fitted_on_a_frame_names_the_elements():
    frame = pd.DataFrame({"income": [1.0, 3.0], "age": [20.0, 60.0]})
    theirs = StandardScaler().fit(frame)
    scaler = milpc.Scaler.from_sklearn(theirs)
    assert scaler.scale(frame[["age", "income"]]) == pytest.approx(theirs.transform(frame))

    program, x, y = milpc.compile(UNNAMED, (-1, 1)), {"age": 50, "income": 1}, cp.Variable(2)
    embedding = program.to_cvxpy(x, y, input_scaler=scaler)
    cp.Problem(cp.Minimize(0), embedding.constraints).solve(cp.HIGHS)
    assert y.value == pytest.approx(FORWARD(np.array([-1, 0.5])), abs=1e-5)
    with pytest.raises(milpc.Error, match="labels"):
        program.to_cvxpy(x, y)
    with pytest.raises(milpc.Error, match="scaler has the names"):
        milpc.compile(NAMED, (-1, 1)).to_cvxpy(x, y, input_scaler=scaler)


def test_a_batch_matches_by_name():
    box = milpc.Box({"income": -2, "age": 1}, {"income": -1, "age": 2}, label=0)
    assert milpc.batch([milpc.Instance(NAMED, box)])[0].verdict == "unsat"
