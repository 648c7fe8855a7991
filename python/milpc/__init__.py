"""Compiles neural networks to exact MILPs, verifies and optimizes them, and solves random fields.

>>> milpc.verify("digits.onnx", milpc.Ball(image, 0.02, clip=(0, 1), label=3)).verdict
'unsat'
"""

from milpc._answers import Optimum, Point
from milpc._batch import Instance, UnexpectedVerdicts, batch
from milpc._bindings import library as _library
from milpc._call import Options, Progress
from milpc._certify import Certification, certify
from milpc._copies import CvxpyEmbedding, Scaler
from milpc._counterfactual import Counterfactual, counterfactual
from milpc._embed import embed
from milpc._embedding import Embedding, Solution
from milpc._fields import Labelling, compile_field, ir_field, map
from milpc._journal import Result
from milpc._networks import Model, to_onnx
from milpc._problem import Network
from milpc._program import Layer, Program, Selector
from milpc._proofs import Claim, check
from milpc._questions import (
    Enclosure,
    Radius,
    Verification,
    bounds,
    compile,
    evaluate,
    ir,
    optimize,
    radius,
    verify,
)
from milpc._regions import Ball, Box, Property, Region
from milpc._relations import Relation, compare, fairness, lipschitz, monotone
from milpc._values import Error

__version__: str = _library.milpc_version().decode()

__all__ = [
    "Ball",
    "Box",
    "Certification",
    "Claim",
    "Counterfactual",
    "CvxpyEmbedding",
    "Embedding",
    "Enclosure",
    "Error",
    "Instance",
    "Labelling",
    "Layer",
    "Model",
    "Network",
    "Optimum",
    "Options",
    "Point",
    "Program",
    "Progress",
    "Property",
    "Radius",
    "Region",
    "Relation",
    "Result",
    "Scaler",
    "Selector",
    "Solution",
    "UnexpectedVerdicts",
    "Verification",
    "batch",
    "bounds",
    "certify",
    "check",
    "compare",
    "compile",
    "compile_field",
    "counterfactual",
    "embed",
    "evaluate",
    "fairness",
    "ir",
    "ir_field",
    "lipschitz",
    "map",
    "monotone",
    "optimize",
    "radius",
    "to_onnx",
    "verify",
]
