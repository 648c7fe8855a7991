"""Models that compute indices from their inputs, against onnxruntime at every whole value."""

import itertools

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Builder, ask, box_query, reference, run, save
from test_onnx_jumps import outputs

LENGTH = 5


def windowed(seed, divides):
    """A function of the sum of X_0..X_4 from trunc(X_5) up to trunc(X_6), and of X_0."""
    random = np.random.default_rng(seed)
    b = Builder()
    x = b.input([1, LENGTH + 2])
    start, end = (
        b("Cast", b("Reshape", b("Gather", x, [k], axis=1), [1]), to=TensorProto.INT64)
        for k in (LENGTH, LENGTH + 1)
    )
    data = b("Slice", x, [0], [LENGTH], [1])
    first = b("Gather", x, [0], axis=1)
    window = b("Concat", b("Slice", data, start, end, [1]), first, axis=1)
    total = b("ReduceSum", window, [1])
    hidden = b("Relu", b("MatMul", total, random.normal(size=(1, 4)).astype(np.float32)))
    y = b("Add", b("MatMul", hidden, random.normal(size=(4, 1)).astype(np.float32)), total)
    if divides:
        y = b("Div", b("Mul", y, total), b("Add", b("Abs", total), 1.0))
    return b.model(y)


@pytest.mark.parametrize("flags", [[], ["--real"], ["--real", "--no-attack", "--threads=1"]])
@pytest.mark.parametrize("seed", range(8))
def test_verdicts_are_those_of_brute_force(seed, flags, tmp_path):
    model = windowed(seed, divides=seed % 2)
    path = save(model, tmp_path)
    data = np.random.default_rng(seed).integers(-16, 16, LENGTH) / 8
    boxes = [(v, v) for v in data] + [(-2.5, 3), (0.25, 4.5)]
    values = outputs(model, [[*data, *at] for at in itertools.product(range(-2, 4), range(5))])
    for sign, word in ((1, ">="), (-1, "<=")):
        top = (sign * values).max()
        beyond = ask(
            "verify", path, box_query(path, boxes, f"({word} Y_0 {sign * (top + 1e-3)})"), *flags
        )
        assert (beyond["verdict"], beyond["method"]) == ("unsat", "enumeration")
        within = ask(
            "verify", path, box_query(path, boxes, f"({word} Y_0 {sign * (top - 1e-3)})"), *flags
        )
        assert within["verdict"] == "sat"
        assert all(low <= v <= high for v, (low, high) in zip(within["x"], boxes, strict=True))
        assert sign * outputs(model, [within["x"]]) >= top - 1e-3


def test_products_may_vary_beside_the_enumerated_inputs(tmp_path):
    model = windowed(0, divides=True)
    path = save(model, tmp_path)
    boxes = [(0, 1)] + [(0.5, 0.5)] * (LENGTH - 1) + [(0, 1), (0, 4)]
    grid = itertools.product(np.linspace(0, 1, 41), range(2), range(5))
    top = outputs(model, [[x, *[0.5] * (LENGTH - 1), *at] for x, *at in grid]).max()
    for limit, verdict in ((top + 0.05, "unsat"), (top - 0.01, "sat")):
        assert (
            ask("verify", path, box_query(path, boxes, f"(>= Y_0 {limit})"))["verdict"] == verdict
        )


def window_sum():
    b = Builder()
    x = b.input([1, 3])
    end = b("Cast", b("Reshape", b("Gather", x, [2], axis=1), [1]), to=TensorProto.INT64)
    return b.model(b("ReduceSum", b("Slice", x, [0], end, [1]), [1]))


@pytest.mark.parametrize(
    ("last", "assertions", "flags", "verdict"),
    [
        ((1, 2), [], [], "sat"),
        ((1, 1.5), [], [], "unsat"),
        ((1, 2), ["(<= X_2 (+ X_0 0.5))"], [], "unsat"),
        ((1, 2), ["(< X_2 2)"], ["--real"], "unsat"),
        ((1, 1.9999999999), [], ["--real"], "unsat"),
        ((1, 2.5), [], ["--integer=2"], "sat"),
        ((1, 2), ["(< X_2 2)"], [], "unknown"),
        ((1, 2), ["(>= (+ X_0 X_2) 4)"], [], "unsat"),
    ],
)
def test_a_cast_keeps_exactly_its_own_points(last, assertions, flags, verdict, tmp_path):
    path = save(window_sum(), tmp_path)
    spec = box_query(path, [(0, 1), (0, 1), last], "(>= Y_0 1.5)", *assertions)
    assert ask("verify", path, spec, *flags)["verdict"] == verdict


def test_an_input_that_rounds_to_the_next_integer_is_not_proved_safe(tmp_path):
    path = save(window_sum(), tmp_path)
    assert outputs(window_sum(), [[1, 1, 1.9999999999]]) == 2
    spec = box_query(path, [(0, 1), (0, 1), (1, 1.9999999999)], "(>= Y_0 1.5)")
    assert ask("verify", path, spec)["verdict"] in ("sat", "unknown")


def test_an_input_of_an_integer_type_is_enumerated(tmp_path):
    b = Builder()
    x, end = b.input([1, 3]), b.input([1], "end", TensorProto.INT64)
    model = b.model(b("ReduceSum", b("Slice", x, [0], end, [1]), [1]))
    path = save(model, tmp_path)
    found = ask("verify", path, box_query(path, [(0, 1)] * 3 + [(1, 3)], "(>= Y_0 2.5)"))
    assert found["x"][3] == 3
    assert reference(model, [np.float32([found["x"][:3]]), np.int64([3])])[0] >= 2.5
    short = box_query(path, [(0, 1)] * 3 + [(1, 2.9)], "(>= Y_0 2.5)")
    assert ask("verify", path, short)["verdict"] == "unsat"


@pytest.mark.parametrize(
    ("words", "data", "last", "cause"),
    [
        (["verify"], (1, 1), (0, 100000), "at most 65536"),
        (["verify", "--method=milp"], (1, 1), (0, 4), "not with --method milp"),
        (["bounds"], (1, 1), (0, 4), "only verify takes it"),
        (["optimize", "--maximize=Y_0"], (1, 1), (0, 4), "only verify takes it"),
    ],
)
def test_what_enumeration_cannot_do_is_refused(words, data, last, cause, tmp_path):
    path = save(windowed(0, divides=True), tmp_path)
    result = run(words[0], path, box_query(path, [data] * LENGTH + [(0, 1), last]), *words[1:])
    assert result.returncode == 1
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("assertion", "flags"),
    [
        ("(>= X_2 1.5)", ["--integer=2"]),
        ("(= (+ X_0 X_2) 2.5)", []),
        ("(= (+ X_0 X_2) 2.5)", ["--real"]),
    ],
)
def test_no_point_stops_just_short_of_the_integer_that_it_needs(assertion, flags, tmp_path):
    path = save(window_sum(), tmp_path)
    spec = box_query(path, [(0.5, 0.5), (1, 1), (0, 3)], "(<= Y_0 1)", assertion)
    assert ask("verify", path, spec, *flags)["verdict"] in ("unsat", "unknown")
