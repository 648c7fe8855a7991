"""A compiled model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from milpc import _bindings as c
from milpc._call import Call, Owned
from milpc._copies import CvxpyEmbedding, Scaler, embed_in_cvxpy, embed_in_pyomo
from milpc._names import Port
from milpc._values import FilePath, Floats, copied, string, text

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Layer:
    """An activation's neurons or a maximum's candidates, and how many the bounds settle."""

    name: str
    operator: str
    is_maximum: bool
    total: int
    settled: int
    binaries: int


@dataclass(frozen=True)
class Selector:
    """The binary `column` is 1 where the MaxPool `layers[layer]` takes `output` from `input`.

    Both are coordinates, batch and channel first.
    """

    column: int
    layer: int
    output: tuple[int, ...]
    input: tuple[int, ...]


class Program:
    """A MILP over columns v: row_lower ≤ matrix @ v ≤ row_upper, column_lower ≤ v ≤ column_upper.

    v[x_columns] * x_scales are the network's inputs and v[y_columns] * y_scales its outputs.
    `sense` is "minimize", "maximize" or None, of (objective @ v + objective_constant) *
    objective_scale. The scales are 1 unless it was compiled `scaled`. `error` is how far an output
    may lie from the model's, which is 0 without a `tolerance`. The arrays are read-only.
    """

    def __init__(self, compiled: Owned, inputs: list[Port], outputs: list[Port]) -> None:
        self._compiled = compiled
        native = compiled.fields
        self.inputs, self.outputs = inputs, outputs
        self.input_shapes = [port.shape for port in inputs]
        self.output_shapes = [port.shape for port in outputs]
        self.columns: int = native.columns
        self.rows: int = native.rows
        self.nonzeros: int = native.nonzeros
        self.binaries: int = native.binaries
        self.maxpool_binaries: int = native.maxpool_binaries
        self.smooth_binaries: int = native.smooth_binaries
        self.error: float = native.error
        self.sense: str | None = c.SENSES[native.sense] if native.sense else None
        self.objective: Floats = _frozen(native.objective, self.columns)
        self.objective_constant: float = native.objective_constant
        self.column_lower: Floats = _frozen(native.column_lower, self.columns)
        self.column_upper: Floats = _frozen(native.column_upper, self.columns)
        self.is_binary: NDArray[np.bool_] = _frozen(native.is_binary, self.columns)
        self.is_integer: NDArray[np.bool_] = _frozen(native.is_integer, self.columns)
        self.row_lower: Floats = _frozen(native.row_lower, self.rows)
        self.row_upper: Floats = _frozen(native.row_upper, self.rows)
        self.x_columns: NDArray[np.int32] = _frozen(native.x_columns, native.input_count)
        self.y_columns: NDArray[np.int32] = _frozen(native.y_columns, native.output_count)
        self.x_scales = _scales(native.x_scales, native.input_count)
        self.y_scales = _scales(native.y_scales, native.output_count)
        self.objective_scale: float = native.objective_scale or 1.0
        self.layers = [
            Layer(text(a.name), text(a.origin), a.is_maximum, a.total, a.settled, a.binaries)
            for a in native.layers[: native.layer_count]
        ]

    def __repr__(self) -> str:
        return f"<milpc.Program: {self.columns} columns, {self.binaries} binary, {self.rows} rows>"

    def __reduce__(self) -> str:
        raise TypeError("a Program cannot be copied or pickled: write it, or compile it again")

    @cached_property
    def matrix(self) -> "csr_array":
        from scipy.sparse import csr_array

        native = self._compiled.fields
        values = copied(native.entry_values, self.nonzeros)
        columns = copied(native.entry_columns, self.nonzeros)
        starts = copied(native.row_starts, self.rows + 1)
        matrix = csr_array((values, columns, starts), shape=(self.rows, self.columns))
        matrix.sum_duplicates()  # SciPy would later sort the entries in place
        for part in (matrix.data, matrix.indices, matrix.indptr):
            part.flags.writeable = False
        return matrix

    @cached_property
    def _legend(self) -> Owned:
        return Call({}).get(c.library.milpc_program_legend, self._compiled)

    @cached_property
    def column_names(self) -> list[str]:
        """As in the written file."""
        return [text(name) for name in self._legend.fields.column_names[: self.columns]]

    @cached_property
    def row_names(self) -> list[str]:
        """As in the written file."""
        return [text(name) for name in self._legend.fields.row_names[: self.rows]]

    @cached_property
    def selectors(self) -> list[Selector]:
        legend = self._legend.fields
        return [
            Selector(s.column, s.layer, tuple(s.output[: s.rank]), tuple(s.input[: s.rank]))
            for s in legend.selectors[: legend.selector_count]
        ]

    def write(self, path: FilePath) -> None:
        """Writes free MPS or LP, by the extension. The file appears whole or not at all."""
        call = Call({})
        call.run(c.library.milpc_write_program, self._compiled, string(path), call.options)

    def to_pyomo(
        self,
        x: Any,
        y: Any,
        *,
        input_scaler: Scaler | None = None,
        output_scaler: Scaler | None = None,
    ) -> Any:
        """A new Pyomo block that makes y = network(x), and confines x to the region.

        `x` and `y` are variables, indexed or not, or lists of variables, expressions and numbers.
        An index or a dict's keys decide their order. The block's `column[i]` is column i. It has no
        objective.
        """
        return embed_in_pyomo(self, x, y, (input_scaler or Scaler(), output_scaler or Scaler()))

    def to_cvxpy(
        self,
        x: Any,
        y: Any,
        *,
        input_scaler: Scaler | None = None,
        output_scaler: Scaler | None = None,
    ) -> CvxpyEmbedding:
        """New CVXPY constraints that make y = network(x), and confine x to the region.

        `x` and `y` are affine expressions, read in row-major order, or lists or dicts of them.
        """
        return embed_in_cvxpy(self, x, y, (input_scaler or Scaler(), output_scaler or Scaler()))


def _scales(pointer: Any, size: int) -> Floats:
    return _frozen(pointer, size) if pointer else np.broadcast_to(1.0, size)


def _frozen(pointer: Any, size: int) -> NDArray[Any]:
    array = copied(pointer, size)
    array.flags.writeable = False
    return array
