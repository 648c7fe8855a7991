"""How the cost of a long chain of small layers grows with its length, in time and in memory."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

WIDTH, REPEATS = 8, 7


def save_chain(path: Path, layers: int) -> None:
    """Gemms and ReLUs. Absolute row sums are 1, so that intervals stay finite."""
    random = np.random.default_rng(0)
    nodes, tensors, value = [], [], "x"
    for i in range(layers):
        weights = random.normal(size=(WIDTH, WIDTH))
        weights /= np.abs(weights).sum(0)
        tensors += [
            numpy_helper.from_array(weights.astype("f4"), f"w{i}"),
            numpy_helper.from_array(random.normal(size=WIDTH).astype("f4") / 10, f"b{i}"),
        ]
        nodes.append(helper.make_node("Gemm", [value, f"w{i}", f"b{i}"], [f"v{i}"]))
        nodes.append(helper.make_node("Relu", [f"v{i}"], [value := f"r{i}"]))
    x, y = (helper.make_tensor_value_info(name, 1, [1, WIDTH]) for name in ("x", value))
    graph = helper.make_graph(nodes, "chain", [x], [y], tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def cost(command: list[str]) -> tuple[float, int]:
    """The least seconds of several runs, and the peak kilobytes that GNU time reports."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    timed = subprocess.run(["time", "-f%M", *command], check=True, capture_output=True, text=True)
    return min(seconds), int(timed.stderr.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--milpc", default="build/milpc")
    milpc = os.fspath(Path(parser.parse_args().milpc).resolve())
    print("| command | 1,000 layers, ms | 10,000 layers, ms | time ratio | memory ratio |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder, f"{layers}.onnx") for layers in (1000, 10000)]
        for model in models:
            save_chain(model, int(model.stem))
        intervals = ["--box=-1:1", "--bounds", "ibp"]
        for name, options in (
            ("eval", ["--input=" + ",".join("1" * WIDTH)]),
            ("bounds", intervals),
            ("compile", [*intervals, "-o", os.fspath(Path(folder, "chain.mps"))]),
        ):
            short, long = (cost([milpc, name, os.fspath(model), *options]) for model in models)
            print(
                f"| `{name}` | {1e3 * short[0]:.1f} | {1e3 * long[0]:.1f} "
                f"| {long[0] / short[0]:.1f} | {long[1] / short[1]:.1f} |"
            )


if __name__ == "__main__":
    main()
