"""The share of held-out digits that the example model provably reads right under a small change.

Needs scikit-learn, and milpc[dask] for a cluster. Run it again to resume.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from sklearn.datasets import load_digits

import milpc

MODEL = Path(__file__).parents[1] / "digits" / "digits.onnx"
FIRST_HELD_OUT = 1500


def held_out(count: int | None) -> tuple[Any, Any]:
    digits = load_digits()
    return digits.images[FIRST_HELD_OUT:][:count] / 16, digits.target[FIRST_HELD_OUT:][:count]


def connect(scheduler: str | None) -> Any:
    if scheduler is None:
        return nullcontext()
    from distributed import Client

    return Client(scheduler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eps", default="0.01,0.02,0.04", help="the changes to each pixel")
    parser.add_argument("--count", type=int, help="take only the first images")
    parser.add_argument("--results", default="accuracy.results.csv", help="the file of results")
    parser.add_argument("--scheduler", help="a Dask scheduler's address; by default, this machine")
    arguments = parser.parse_args()

    with connect(arguments.scheduler) as client:
        accuracy = milpc.certify(
            MODEL,
            held_out(arguments.count),
            arguments.eps,
            clip=(0, 1),
            sample_timeout=30,
            results=arguments.results,
            client=client,
        )
    print(accuracy)


if __name__ == "__main__":
    main()
