"""The examples and the manual's code, and the examples' optima beside OMLT's and NCET's."""

import re
import runpy
import shutil
import sys
from types import SimpleNamespace

import cvxpy as cp
import ncet
import numpy as np
import onnxruntime
import pyomo.environ as pyo
import pytest
from conftest import DIGITS, ROOT
from omlt import OffsetScaling, OmltBlock
from omlt.neuralnet import NetworkDefinition, ReluBigMFormulation
from omlt.neuralnet.layer import DenseLayer, InputLayer

EXAMPLES = ROOT / "examples" / "python"


def run(name, capsys):
    example = SimpleNamespace(**runpy.run_path(str(EXAMPLES / name), run_name="__main__"))
    return example, capsys.readouterr().out


def cost(printed):
    return pytest.approx(float(re.search(r"cost: (\S+)", printed)[1]), abs=0.006)


def test_the_dispatch_reaches_the_optimum_of_omlt(capsys):
    example, printed = run("pyomo_dispatch.py", capsys)
    linears = list(example.train()[::2])
    inputs, outputs = example.INPUTS, example.OUTPUTS
    scaling = OffsetScaling(inputs.offset, inputs.factor, [outputs.offset], [outputs.factor])
    definition = NetworkDefinition(scaling, {0: (-1, 1), 1: (-1, 1)})
    definition.add_layer(last := InputLayer([2]))
    for linear in linears:
        weight, bias = (p.detach().double().numpy() for p in (linear.weight.T, linear.bias))
        activation = "linear" if linear is linears[-1] else "relu"
        layer = DenseLayer([len(weight)], [len(bias)], weight, bias, activation=activation)
        definition.add_layer(layer)
        definition.add_edge(last, layer)
        last = layer

    def curve(model, t):
        block = OmltBlock(concrete=True)
        block.build_formulation(ReluBigMFormulation(definition))
        block.inputs[1].fix(example.AMBIENT[t])
        block.power = pyo.Constraint(expr=block.inputs[0] == model.power[t])
        block.fuel = pyo.Constraint(expr=block.outputs[0] == model.fuel[t])
        return block

    assert example.dispatch(curve).cost() == cost(printed)


def test_the_blend_reaches_the_optimum_of_ncet(capsys):
    example, printed = run("cvxpy_blend.py", capsys)
    encoding = ncet.form_milp(example.train().eval(), ncet.Bounds(np.zeros(4), np.ones(4)))
    (x,), y = encoding.inputs.values(), encoding.outputs[0]

    def law(blend, strength):
        return [
            *encoding.constraints,
            blend == example.INPUTS.offset + cp.multiply(example.INPUTS.factor, x),
            strength == example.OUTPUTS.offset + example.OUTPUTS.factor * y[0],
        ]

    assert example.cheapest(law)[0] == cost(printed)


def test_the_cnn_withstands_a_small_change_only(capsys):
    _, printed = run("torch_robustness.py", capsys)
    assert re.search(r"0.01: unsat\neps 0.3: sat\n.* as [1-9], not 0", printed)
    bound, radius = map(float, re.search(r"between (\S+) and (\S+)", printed).groups())
    assert bound <= 0.3 and radius > 0.01


def test_certified_accuracy_without_a_change_is_plain_accuracy(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", "--eps=0", "--count=100"])
    example, printed = run("certified_accuracy.py", capsys)
    session = onnxruntime.InferenceSession(example.MODEL)
    right = sum(
        session.run(None, {"image": np.float32([[image]])})[0].argmax() == label
        for image, label in zip(*example.held_out(100), strict=True)
    )
    assert printed.split()[-4:] == ["0", *[f"{right}.0%"] * 3]


def test_no_row_of_a_grid_beats_the_pipelines_best(capsys):
    example, printed = run("tree_pipeline.py", capsys)
    model = example.train()
    axes = np.linspace(20, 150, 131), range(1, 7), range(5)
    rows = np.float32(np.meshgrid(*axes)).reshape(3, -1).T
    best = (model.predict(rows) - example.COST_PER_AREA * rows[:, 0]).max()
    found, replayed = map(float, re.findall(r"profit: (\S+)", printed))
    assert best - 0.01 <= found == pytest.approx(replayed, abs=0.01)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/embedding.md"])
def test_the_manuals_code_runs(page, tmp_path):
    shutil.copytree(DIGITS, tmp_path, dirs_exist_ok=True)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    exec("\n".join(blocks), {})
