"""A program inside the user's own Pyomo or CVXPY model."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from milpc._names import NO_NAMES, Names, Port, Values, arrange, numbers
from milpc._values import Error, Floats, check_axes, is_instance

if TYPE_CHECKING:
    from milpc._program import Program


@dataclass(frozen=True, eq=False)
class Scaler:
    """The network's value is (physical − offset) / factor: one of each for all, or per element.

    `names` names the elements, in the network's order, so that labelled values can be matched.
    """

    offset: Values = 0.0
    factor: Values = 1.0
    names: Sequence[str] | None = None

    @classmethod
    def from_sklearn(cls, scaler: Any) -> Self:
        """From a fitted StandardScaler or MinMaxScaler, with the names that it was fitted on."""
        if not hasattr(scaler, "scale_"):
            raise Error(f"{scaler!r} is not a scaler that has been fitted")
        names = list(scaler.feature_names_in_) if hasattr(scaler, "feature_names_in_") else None
        if is_instance(scaler, "sklearn.preprocessing", "StandardScaler"):
            offset = scaler.mean_ if scaler.with_mean else 0.0
            return cls(offset, scaler.scale_ if scaler.with_std else 1.0, names)
        if is_instance(scaler, "sklearn.preprocessing", "MinMaxScaler") and not scaler.clip:
            return cls(-scaler.min_ / scaler.scale_, 1 / scaler.scale_, names)
        raise Error(f"{scaler!r} is neither a StandardScaler nor a MinMaxScaler without clip")

    def scale(self, physical: Values) -> Floats:
        """In the network's units. A frame has a sample in each row."""
        names = Names(lambda: _named_elements(self))
        offset, factor = (
            numbers(self.offset, "offset", names),
            numbers(self.factor, "factor", names),
        )
        samples: Any = physical
        if is_instance(samples, "pandas", "DataFrame"):
            values = np.array([numbers(row, "the values", names) for _, row in samples.iterrows()])
        else:
            values = numbers(physical, "the values", names)
        return (values - offset) / factor


def _named_elements(scaler: Scaler) -> list[Port]:
    return [] if scaler.names is None else [Port(name, (1,)) for name in scaler.names]


@dataclass(frozen=True, eq=False)
class CvxpyEmbedding:
    """The `constraints` to add to a problem. `columns[i]` is the program's column i."""

    constraints: list[Any]
    columns: Any


class _Ties(NamedTuple):
    """Each of the user's x and then y: weight * theirs = offset + factor * column."""

    theirs: list[Any]
    weights: Floats
    offsets: Floats
    factors: Floats
    columns: list[int]


def _names(role: str, letter: str, ports: list[Port], scaler: Scaler) -> Names:
    if not isinstance(scaler, Scaler):
        raise TypeError(f"the {role} scaler must be a milpc.Scaler: see Scaler.from_sklearn")
    elements = _named_elements(scaler)
    ours, theirs = [port.name for port in ports], [port.name for port in elements]
    # Reordering the scaler would not mend a region that its `scale` gave in its own order.
    if elements and len(ports) > 1 and theirs != ours:
        raise Error(f"the {role} scaler has the names {theirs}, where the model has {ours}")
    return Names(lambda: elements or ports, letter)


def _ties(
    program: "Program",
    given: tuple[Any, Any],
    scalers: tuple[Scaler, Scaler],
    read: Callable[[Any], NDArray[Any]],
) -> _Ties:
    theirs, offsets, factors = [], [], []
    sides = (("input", "X", program.inputs), ("output", "Y", program.outputs))
    for (role, letter, ports), variables, scaler in zip(sides, given, scalers, strict=True):
        names = _names(role, letter, ports, scaler)
        shapes = [port.shape for port in ports]
        size = sum(map(math.prod, shapes))
        elements = arrange(variables, letter.lower(), names, read)
        if elements.size != size:
            raise Error(f"the network has {size} {role} elements, and {elements.size} are given")
        check_axes(letter.lower(), elements.shape, shapes)
        offset = numbers(scaler.offset, "offset", names)
        factor = numbers(scaler.factor, "factor", names)
        if not {offset.size, factor.size} <= {1, size}:
            raise Error(f"the {role} scaler needs one offset and factor, or {size} of them")
        if not (np.isfinite(offset).all() and np.isfinite(factor).all() and factor.all()):
            raise Error(f"the {role} scaler needs finite numbers, and factors other than 0")
        theirs += elements.ravel().tolist()
        offsets.append(np.broadcast_to(offset.ravel(), size))
        factors.append(np.broadcast_to(factor.ravel(), size))
    scales = np.concatenate([program.x_scales, program.y_scales])
    # Solvers drop a tiny coefficient and refuse a huge one. So a small scale goes to the user's
    # side, and a large one is shared between both.
    weights = 1 / np.minimum(scales, np.exp2(np.floor(np.log2(scales) / 2)))
    return _Ties(
        theirs,
        weights,
        np.concatenate(offsets) * weights,
        np.concatenate(factors) * (scales * weights),
        program.x_columns.tolist() + program.y_columns.tolist(),
    )


def _objects(items: Iterable[Any]) -> NDArray[Any]:
    return np.fromiter(items, dtype=object)


def _elements(given: Any, read: Callable[[Any], NDArray[Any]]) -> NDArray[Any]:
    """Of a container without labels, whose parts `read` takes; or of one thing."""
    if isinstance(given, np.ndarray | np.generic):
        return _objects(given.ravel().tolist()).reshape(given.shape)
    if isinstance(given, Iterable) and not isinstance(given, str):
        parts = [arrange(part, "the variables", NO_NAMES, read) for part in given]
        return _objects(element for part in parts for element in part.flat)
    return _objects([given]).reshape(())


def _pyomo_elements(given: Any) -> NDArray[Any]:
    is_scalar = hasattr(type(given), "is_indexed")
    return _objects([given]).reshape(()) if is_scalar else _elements(given, _pyomo_elements)


@dataclass(frozen=True, eq=False)
class _Element:
    """Of a flat CVXPY expression. Indexing each would make an image slow to solve for."""

    vector: Any
    place: int


def _cvxpy_elements(given: Any) -> NDArray[Any]:
    import cvxpy as cp

    if isinstance(given, Iterable) and not isinstance(given, cp.Expression):
        parts = _elements(given, _cvxpy_elements)
        flat = (p if isinstance(p, _Element) else _cvxpy_elements(p).item() for p in parts.flat)
        return _objects(flat).reshape(parts.shape)
    vector = cp.vec(given, order="C")
    return _objects(_Element(vector, i) for i in range(vector.size)).reshape(np.shape(given))


def _finite(bounds: Floats) -> list[float | None]:
    return [bound if math.isfinite(bound) else None for bound in bounds.tolist()]


def _kinds(program: "Program") -> list[int]:
    """Per column: 0 if it is continuous, 1 for an integer input, and 2 for a binary."""
    return [int(a) + int(b) for a, b in zip(program.is_integer, program.is_binary, strict=True)]


def embed_in_pyomo(program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]) -> Any:
    import pyomo.environ as pyo
    from pyomo.core.expr import LinearExpression

    ties = _ties(program, (x, y), scalers, _pyomo_elements)

    block = pyo.Block(concrete=True)
    block.column = pyo.Var(range(program.columns))
    columns = list(block.column.values())
    lowers, uppers = _finite(program.column_lower), _finite(program.column_upper)
    for column, kind, *bounds in zip(columns, _kinds(program), lowers, uppers, strict=True):
        column.domain = (pyo.Reals, pyo.Integers, pyo.Binary)[kind]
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

    block.tie = pyo.Constraint(range(len(ties.theirs)))
    for i, (theirs, weight, offset, factor, tied) in enumerate(zip(*ties, strict=True)):
        block.tie[i] = float(offset) + float(factor) * columns[tied] == float(weight) * theirs
    return block


def embed_in_cvxpy(
    program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]
) -> CvxpyEmbedding:
    import cvxpy as cp

    ties = _ties(program, (x, y), scalers, _cvxpy_elements)
    runs = [list(run) for _, run in groupby(ties.theirs, lambda element: id(element.vector))]
    theirs = cp.hstack([run[0].vector[[element.place for element in run]] for run in runs])

    kinds = _kinds(program)
    parts = [
        cp.Variable(kinds.count(kind), integer=kind == 1, boolean=kind == 2)
        for kind in sorted(set(kinds))
    ]
    columns = cp.hstack(parts)[np.argsort(np.argsort(kinds, kind="stable"))]

    ours = ties.offsets + cp.multiply(ties.factors, columns[ties.columns])
    constraints = [cp.multiply(ties.weights, theirs) == ours]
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
