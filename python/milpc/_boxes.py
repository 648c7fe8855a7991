"""Finite boxes over the inputs that stand for a region: each a row of lower and of upper bounds."""

import json
import math
from contextlib import suppress
from typing import Any

import numpy as np

from milpc._call import Call
from milpc._problem import Problem
from milpc._regions import Ball, Box, Described
from milpc._values import Error, Floats, floats

MOST_BOXES = 64


def boxes_of(problem: Problem, region: Described) -> list[Floats]:
    size = sum(math.prod(shape) for shape in problem.shapes("input"))

    def flat(*sides: Any) -> Floats:
        return np.stack([np.resize(floats(side, "the region"), size) for side in sides])

    everything = flat(-math.inf, math.inf)
    if isinstance(region, Box):
        return [_finite(flat(region.lower, region.upper), 0.0)]
    if isinstance(region, Ball):
        center, eps = flat(region.center, region.eps)
        clip = flat(*region.clip) if region.clip else everything
        return [_finite(np.clip([center - eps, center + eps], *clip), center)]
    boxes = _narrowed([everything], _dump(problem, "validate")["property"])
    if not np.isfinite(boxes).all():
        # Bounds may follow from constraints on several inputs. If not, the question will say so.
        with suppress(Error):
            implied = _input_bounds(_dump(problem, "intervals"))
            boxes = [np.clip(box, *implied) for box in boxes]
    return [_finite(box, 0.0) for box in boxes]


def _finite(box: Floats, center: Any) -> Floats:
    inner = np.clip(center, *box)
    reach = np.maximum(np.abs(inner), 1)
    return np.where(np.isfinite(box), box, [inner - reach, inner + reach])


def _dump(problem: Problem, after: str) -> Any:
    return json.loads(problem.dump(Call({}), "json", after))


def _input_bounds(dump: Any) -> list[Floats]:
    inputs = [tensor for tensor in dump["tensors"] if tensor["role"] == "input"]
    return [
        np.concatenate(
            [dump["nodes"][t["node"]][side][t["offset"] :][: math.prod(t["shape"])] for t in inputs]
        )
        for side in ("lower", "upper")
    ]


def _narrowed(boxes: list[Floats], formula: Any) -> list[Floats]:
    """By the bounds on single inputs, in place. Each alternative gets a box of its own."""
    match formula:
        case {"kind": "and", "children": children}:
            for child in children:
                boxes = _narrowed(boxes, child)
        case {"kind": "or", "children": children}:
            parts = (_narrowed([box.copy() for box in boxes], child) for child in children)
            boxes = list({box.tobytes(): box for part in parts for box in part}.values())
            return boxes[:: len(boxes) // MOST_BOXES + 1]
        case {"kind": kind, "terms": [[name, weight]], "constant": constant} if name[0] == "X":
            i, limit = int(name[2:]), -constant / weight
            for box in boxes:
                if weight < 0 or kind == "=":
                    box[0, i] = max(box[0, i], limit)
                if weight > 0 or kind == "=":
                    box[1, i] = min(box[1, i], limit)
            return [box for box in boxes if box[0, i] <= box[1, i]]
    return boxes
