"""onnxruntime, `eval`, the bounds and the written MILP agree on random graphs of all operators."""

import os

import highspy
import numpy as np
import pytest
from onnx_models import ROOT, ask, evaluate, flat, operator_table, reference, save
from onnx_random import STEPS, random_model

SEEDS = range(int(os.environ.get("MILPC_SEEDS", 3 * len(STEPS))))
FORMS = ([], ["--bounds", "ibp", "--relu", "full", "--maxpool", "full"], ["--bounds", "crown"])


def check_milp(path, x, y, rng):
    """With the inputs fixed, a random mix of the outputs can go neither up nor down."""
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(str(path)) != highspy.HighsStatus.kError
    for i, value in enumerate(x):
        solver.changeColBounds(solver.getColByName(f"X_{i}")[1], value, value)
    columns = [solver.getColByName(f"Y_{j}")[1] for j in range(len(y))]
    costs = rng.choice([-1.0, 1.0], len(y))
    for sign in (1, -1):
        solver.changeColsCost(len(y), columns, sign * costs)
        solver.run()
        assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        np.testing.assert_allclose(np.array(solver.getSolution().col_value)[columns], y, 1e-4, 1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed, tmp_path):
    model, shape = random_model(seed)
    path = save(model, tmp_path)
    rng = np.random.default_rng(seed)
    points = [rng.uniform(-1, 1, shape), rng.choice([-1, 1], shape), rng.choice([-1, 1], shape)]
    points = [[point.astype(np.float32)] for point in points]
    values = [flat(reference(model, point)) for point in points]
    np.testing.assert_allclose(evaluate(path, points[0]), values[0], 1e-4, 1e-4)

    bounds = ask("bounds", path, "--box=-1:1")
    for y in values:
        assert (bounds["lower"] <= y).all()
        assert (bounds["upper"] >= y).all()

    written = tmp_path / ("model.mps", "model.lp")[seed % 2]
    ask("compile", path, "--box=-1:1", "-o", written, *FORMS[seed // len(STEPS) % len(FORMS)])
    check_milp(written, flat(points[0]), values[0], rng)


def test_the_steps_use_every_operator_that_takes_variables():
    source = (ROOT / "tests" / "frontend" / "onnx_random.py").read_text()
    unused = {
        name
        for name, note in operator_table().items()
        if f'"{name}"' not in source and not note.startswith("constants only")
    }
    others = "".join(
        (ROOT / "tests" / "frontend" / f"{prefix}onnx_{kind}.py").read_text()
        for kind in ("trees", "jumps", "smooth")
        for prefix in ("", "test_")
    )
    unused = {name for name in unused if f'"{name}"' not in others}
    assert unused == {"Constant", "ConstantOfShape", "EyeLike", "If", "Size"}
