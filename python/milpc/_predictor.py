"""Any model as a function from a row of features to a row of outputs."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from milpc._call import Call
from milpc._names import Port
from milpc._networks import Subject
from milpc._problem import Network, Problem, Source
from milpc._values import Error, Floats, Shape

if TYPE_CHECKING:
    from milpc._fitted import Fitted

# A torch module is probed in so many boxes at most, each of which takes several runs.
MOST_MODULE_BOXES = 16


class Predictor:
    """`ports` are what the labels of features are matched to, and `features` names each element."""

    def __init__(
        self, model: "Source | Network", sample: Shape, labels: Sequence[Any], scores: bool
    ) -> None:
        subject = Subject(model, scores)
        self.network = subject.serialize(sample)[""]
        self._export = subject.exports.get("")
        self._fitted = cast("Fitted", self._export) if hasattr(self._export, "levels") else None
        self._problem = Problem(Call({}), {"": self.network})
        self.shapes, self.output_ports = (
            self._problem.shapes("input"),
            self._problem.ports["output"],
        )
        self.width = sum(map(math.prod, self.shapes))
        self.outputs = sum(math.prod(port.shape) for port in self.output_ports)
        self.classes = self._fitted.classes if self._fitted else None
        self.levels = self._fitted.levels if self._fitted else {}
        self.known = {feature: list(levels) for feature, levels in self.levels.items()}

        names = self.network.features or (self._fitted and self._fitted.features)
        # LightGBM has put underscores for spaces.
        spaced = {label.replace(" ", "_"): label for label in labels if isinstance(label, str)}
        names = [n if n in labels else spaced.get(n, str(n)) for n in names or ()]
        if names and not len(names) == len(set(names)) == self.width:
            raise Error(f"the model needs {self.width} distinct names of features, not {names}")
        self.ports = [Port(name, (1,)) for name in names] if names else self._problem.ports["input"]
        self.is_named = bool(names) or len(self.ports) == self.width > 1
        unnamed = (f"X_{i}" for i in range(self.width))
        self.features = [port.name for port in self.ports] if self.is_named else list(unnamed)

    def is_coded(self, feature: int) -> bool:
        """Whether the feature's number stands for a category."""
        return self._fitted is not None and self._fitted.is_coded(feature)

    def encode(self, feature: int, value: Any) -> float:
        if self.is_coded(feature):
            # The model itself says what it makes of one that it has not seen.
            levels = self.levels[feature]
            if value not in levels:
                levels.append(value)
            return float(levels.index(value))
        if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
            raise Error(f"feature {self.features[feature]!r} takes a finite number, not {value!r}")
        return float(value)

    def check(self, boxes: Sequence[Floats], steps: Sequence[float] = ()) -> None:
        """Refuses an export that computes something else than its source in the boxes.

        A feature with a step takes only such steps from its lower bound.
        """
        if self._export:
            every = 1 if self._fitted else math.ceil(len(boxes) / MOST_MODULE_BOXES)
            self._export.check(boxes[::every], self.network, steps)

    def run(self, rows: Floats) -> Floats:
        """A fitted model runs itself, and a classifier then gives its probabilities."""
        if self._fitted:
            return self._fitted.run(rows)
        self.check([np.stack([row, row]) for row in rows])
        return np.array([self._problem.evaluate(row) for row in rows])

    def finish(self, outputs: Floats) -> Floats:
        """From the network's outputs to those of `run`."""
        return self._fitted.finish(outputs) if self._fitted else outputs
