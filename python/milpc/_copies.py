"""A copy of a compiled program inside the user's own Pyomo or CVXPY model."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from milpc._assembly import Assembly, Part
from milpc._libraries import Library, Linear, adapter
from milpc._names import Names, Port, Values, numbers
from milpc._tables import Unpack, elements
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


def _names(role: str, letter: str, ports: list[Port], scaler: Scaler) -> Names:
    if not isinstance(scaler, Scaler):
        raise TypeError(f"the {role} scaler must be a milpc.Scaler: see Scaler.from_sklearn")
    elements = _named_elements(scaler)
    ours, theirs = [port.name for port in ports], [port.name for port in elements]
    # Reordering the scaler would not mend a region that its `scale` gave in its own order.
    if elements and len(ports) > 1 and theirs != ours:
        raise Error(f"the {role} scaler has the names {theirs}, where the model has {ours}")
    return Names(lambda: elements or ports, letter)


def _add_copy(
    program: "Program",
    library: Library,
    given: tuple[Any, Any],
    scalers: tuple[Scaler, Scaler],
    unpack: Unpack,
) -> list[Any]:
    """The user's expressions stay whole, so that any parameters in them stay live."""
    assembly = Assembly(library)
    assembly.add(Part(*(getattr(program, field) for field in Part._fields)))
    sides = (
        ("input", "X", program.inputs, program.x_columns, program.x_scales),
        ("output", "Y", program.outputs, program.y_columns, program.y_scales),
    )
    for (role, letter, ports, columns, scales), variables, scaler in zip(
        sides, given, scalers, strict=True
    ):
        names, size = _names(role, letter, ports, scaler), len(columns)
        theirs = elements(variables, letter.lower(), unpack, names)
        if theirs.size != size:
            raise Error(f"the network has {size} {role} elements, and {theirs.size} are given")
        if not isinstance(variables, list):
            check_axes(letter.lower(), theirs.shape, [port.shape for port in ports])
        offsets = numbers(scaler.offset, "offset", names)
        factors = numbers(scaler.factor, "factor", names)
        if not {offsets.size, factors.size} <= {1, size}:
            raise Error(f"the {role} scaler needs one offset and factor, or {size} of them")
        if not (np.isfinite(offsets).all() and np.isfinite(factors).all() and factors.all()):
            raise Error(f"the {role} scaler needs finite numbers, and factors other than 0")
        ties = np.broadcast(theirs.ravel(), offsets.ravel(), columns, scales, factors.ravel())
        for element, offset, *tie in ties:
            is_number = isinstance(element, Real)
            form = Linear([], element - offset) if is_number else Linear([(element, 1.0)], -offset)
            assembly.tie(form, *tie)
    return assembly.finish()


def embed_in_pyomo(program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]) -> Any:
    library = adapter("pyomo", None)
    _add_copy(program, library, (x, y), scalers, library.unpack)
    return library.constraints


def embed_in_cvxpy(
    program: "Program", x: Any, y: Any, scalers: tuple[Scaler, Scaler]
) -> CvxpyEmbedding:
    from milpc._libraries.cvxpy import gather, opaque_elements

    library = adapter("cvxpy", None)
    columns = _add_copy(program, library, (x, y), scalers, opaque_elements)
    return CvxpyEmbedding(library.constraints, gather(columns))
