"""`certify` on a data set, against one `verify` process for each sample and radius.

The model is a ReLU network that is fitted here to ten noisy classes of 16x16 pictures. Both sides
may use every core. The script fails if a verdict differs.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from common import options, print_table, run
from onnx import helper, numpy_helper

WIDTHS = 256, 32, 32, 10
RADII = "1/255", "2/255", "4/255", "8/255", "16/255"
TRAINING_STEPS, BATCH, RATE, NOISE = 1500, 64, 0.05, 0.3


def draw(random: np.random.Generator, count: int) -> tuple[Any, Any]:
    patterns = np.random.default_rng(1).uniform(0.25, 0.75, (WIDTHS[-1], WIDTHS[0]))
    labels = random.integers(WIDTHS[-1], size=count)
    images = patterns[labels] + random.normal(0, NOISE, (count, WIDTHS[0]))
    return images.clip(0, 1).astype(np.float32), labels


def train(random: np.random.Generator) -> list[tuple[Any, Any]]:
    layers = [(random.normal(0, n**-0.5, (n, m)), np.zeros(m)) for n, m in pairwise(WIDTHS)]
    for _ in range(TRAINING_STEPS):
        x, labels = draw(random, BATCH)
        values = [x]
        for weight, bias in layers:
            scores = values[-1] @ weight + bias
            values.append(np.maximum(scores, 0))
        odds = np.exp(scores - scores.max(1, keepdims=True))
        slope = (odds / odds.sum(1, keepdims=True) - np.eye(WIDTHS[-1])[labels]) / BATCH
        for (weight, bias), value in zip(layers[::-1], values[-2::-1], strict=True):
            earlier = slope @ weight.T * (value > 0)
            weight -= RATE * value.T @ slope
            bias -= RATE * slope.sum(0)
            slope = earlier
    return layers


def save(layers: list[tuple[Any, Any]], path: Path) -> None:
    nodes, tensors = [], []
    for i, layer in enumerate(layers):
        for letter, values in zip("wb", layer, strict=True):
            tensors.append(numpy_helper.from_array(values.astype(np.float32), f"{letter}{i}"))
        nodes.append(helper.make_node("Gemm", [f"x{i}", f"w{i}", f"b{i}"], [f"y{i}"]))
        nodes.append(helper.make_node("Relu", [f"y{i}"], [f"x{i + 1}"]))
    x = helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, [1, WIDTHS[0]])
    y = helper.make_tensor_value_info(nodes[-1].input[0], onnx.TensorProto.FLOAT, [1, WIDTHS[-1]])
    graph = helper.make_graph(nodes[:-1], "classifier", [x], [y], tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--samples", type=int, default=1000)
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        model, data, center = (Path(folder, name) for name in ("m.onnx", "data.npz", "x.npy"))
        save(train(random), model)
        images, labels = draw(random, arguments.samples)
        np.savez(data, x=images, y=labels)
        radii = ",".join(RADII)
        whole = run(arguments.milpc, "certify", model, data, "--eps", radii, "--clip=0:1", "--json")
        report = whole.json()
        seconds, differences = 0.0, 0
        for image, label, sample in zip(images, labels, report["samples"], strict=True):
            np.save(center, image)
            for eps, verdict in zip(RADII, sample["verdicts"], strict=True):
                ball = "--center", center, "--eps", eps, "--clip=0:1", "--label", label
                one = run(arguments.milpc, "verify", model, *ball)
                seconds += one.seconds
                differences += one.out.partition("\n")[0] != verdict
    print_table(
        ["Radius", "Clean", "Attacked", "Certified"],
        (
            [eps, report["clean"], at["attacked"], at["certified"]]
            for eps, at in zip(RADII, report["radii"], strict=True)
        ),
    )
    print_table(
        ["Samples", "`certify`, s", "`verify` for each, s", "Ratio", "Verdicts that differ"],
        [[len(labels), whole.seconds, seconds, seconds / whole.seconds, differences]],
    )
    sys.exit(1 if differences else 0)


if __name__ == "__main__":
    main()
