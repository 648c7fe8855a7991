"""A program inside the user's own Pyomo or CVXPY model."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from milpc._values import Error, Floats, check_axes, floats, is_instance

if TYPE_CHECKING:
    from milpc._program import Program


@dataclass(frozen=True, eq=False)
class Scaler:
    """The network's value is (physical − offset) / factor: one of each for all, or per element."""

    offset: ArrayLike = 0.0
    factor: ArrayLike = 1.0

    @classmethod
    def from_sklearn(cls, scaler: Any) -> Self:
        """From a fitted StandardScaler or MinMaxScaler."""
        if not hasattr(scaler, "scale_"):
            raise Error(f"{scaler!r} is not a scaler that has been fitted")
        if is_instance(scaler, "sklearn.preprocessing", "StandardScaler"):
            offset = scaler.mean_ if scaler.with_mean else 0.0
            return cls(offset, scaler.scale_ if scaler.with_std else 1.0)
        if is_instance(scaler, "sklearn.preprocessing", "MinMaxScaler") and not scaler.clip:
            return cls(-scaler.min_ / scaler.scale_, 1 / scaler.scale_)
        raise Error(f"{scaler!r} is neither a StandardScaler nor a MinMaxScaler without clip")

    def scale(self, physical: ArrayLike) -> Floats:
        """In the network's units."""
        offset, factor = floats(self.offset, "offset"), floats(self.factor, "factor")
        return (floats(physical, "the values") - offset) / factor


@dataclass(frozen=True, eq=False)
class CvxpyEmbedding:
    """The `constraints` to add to a problem. `columns[i]` is the program's column i."""

    constraints: list[Any]
    columns: Any


def _ties(
    program: "Program", sizes: tuple[int, int], scalers: tuple[Scaler, Scaler]
) -> tuple[list[int], Floats, Floats]:
    """For each of the user's x and then y: it equals offset + factor * column."""
    offsets, factors = [], []
    sides = (("input", program.x_columns.size), ("output", program.y_columns.size))
    for (role, wanted), size, scaler in zip(sides, sizes, scalers, strict=True):
        if size != wanted:
            raise Error(f"the network has {wanted} {role} elements, and {size} are given")
        if not isinstance(scaler, Scaler):
            raise TypeError(f"the {role} scaler must be a milpc.Scaler: see Scaler.from_sklearn")
        offset, factor = floats(scaler.offset, "offset"), floats(scaler.factor, "factor")
        if not {offset.size, factor.size} <= {1, size}:
            raise Error(f"the {role} scaler needs one offset and factor, or {size} of them")
        if not (np.isfinite(offset).all() and np.isfinite(factor).all() and factor.all()):
            raise Error(f"the {role} scaler needs finite numbers, and factors other than 0")
        offsets.append(np.broadcast_to(offset.ravel(), size))
        factors.append(np.broadcast_to(factor.ravel(), size))
    columns = program.x_columns.tolist() + program.y_columns.tolist()
    scales = np.concatenate([program.x_scales, program.y_scales])
    return columns, np.concatenate(offsets), np.concatenate(factors) * scales


def _pyomo_elements(given: Any) -> Iterator[Any]:
    # Of the type, since a slice claims to have every attribute.
    if hasattr(type(given), "is_indexed"):
        yield from (given[i] for i in given.index_set()) if given.is_indexed() else (given,)
    elif isinstance(given, np.ndarray | np.generic):
        yield from given.ravel().tolist()
    elif isinstance(given, Iterable) and not isinstance(given, str):
        for part in given.values() if isinstance(given, Mapping) else given:
            yield from _pyomo_elements(part)
    else:
        yield given


def _finite(bounds: Floats) -> list[float | None]:
    return [bound if math.isfinite(bound) else None for bound in bounds.tolist()]


def embed_in_pyomo(program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]) -> Any:
    import pyomo.environ as pyo
    from pyomo.core.expr import LinearExpression

    inputs, outputs = list(_pyomo_elements(x)), list(_pyomo_elements(y))
    tied, offsets, factors = _ties(program, (len(inputs), len(outputs)), scalers)

    block = pyo.Block(concrete=True)
    block.column = pyo.Var(range(program.columns))
    columns = list(block.column.values())
    lowers, uppers = _finite(program.column_lower), _finite(program.column_upper)
    for column, binary, *bounds in zip(columns, program.is_binary, lowers, uppers, strict=True):
        column.domain = pyo.Binary if binary else pyo.Reals
        column.bounds = bounds

    block.row = pyo.Constraint(range(program.rows))
    matrix = program.matrix
    sides = zip(_finite(program.row_lower), _finite(program.row_upper), strict=True)
    for row, (lower, upper) in enumerate(sides):
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        body = LinearExpression(
            linear_coefs=matrix.data[entries].tolist(),
            linear_vars=[columns[i] for i in matrix.indices[entries].tolist()],
        )
        block.row[row] = (body, lower) if lower == upper else (lower, body, upper)

    block.tie = pyo.Constraint(range(len(tied)))
    for i, theirs in enumerate(inputs + outputs):
        block.tie[i] = float(offsets[i]) + float(factors[i]) * columns[tied[i]] == theirs
    return block


def embed_in_cvxpy(
    program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]
) -> CvxpyEmbedding:
    import cvxpy as cp

    def flat(given: Any) -> Any:
        if isinstance(given, list | tuple):
            return cp.hstack([flat(part) for part in given])
        return cp.vec(given, order="C")

    check_axes("x", getattr(x, "shape", ()), program.input_shapes)
    check_axes("y", getattr(y, "shape", ()), program.output_shapes)
    inputs, outputs = flat(x), flat(y)
    tied, offsets, factors = _ties(program, (inputs.size, outputs.size), scalers)

    parts = [cp.Variable(program.columns - program.binaries)]
    if program.binaries:
        parts.append(cp.Variable(program.binaries, boolean=True))
    columns = cp.hstack(parts)[np.argsort(np.argsort(program.is_binary, kind="stable"))]

    constraints = [cp.hstack([inputs, outputs]) == offsets + cp.multiply(factors, columns[tied])]
    for body, lower, upper in (
        (lambda chosen: columns[chosen], program.column_lower, program.column_upper),
        (lambda chosen: program.matrix[chosen] @ columns, program.row_lower, program.row_upper),
    ):
        equal = lower == upper
        if (chosen := np.flatnonzero(equal)).size:
            constraints.append(body(chosen) == lower[chosen])
        if (chosen := np.flatnonzero(~equal & np.isfinite(lower))).size:
            constraints.append(body(chosen) >= lower[chosen])
        if (chosen := np.flatnonzero(~equal & np.isfinite(upper))).size:
            constraints.append(body(chosen) <= upper[chosen])
    return CvxpyEmbedding(constraints, columns)
