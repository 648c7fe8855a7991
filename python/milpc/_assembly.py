"""Programs side by side, tied to the user's variables, and added to a model in one go."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from milpc._libraries import Library, Linear, Rows
from milpc._values import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Part(NamedTuple):
    """The columns and rows of a program."""

    column_lower: Floats
    column_upper: Floats
    is_integer: NDArray[np.bool_]
    matrix: "csr_array"
    row_lower: Floats
    row_upper: Floats


class Assembly:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._parts: list[Part] = []
        self.columns = self.rows = self.nonzeros = 0
        self._theirs: dict[Hashable, tuple[int, Any]] = {}
        # The ties' entries. The user's variables count down from −1, since they come last.
        self._entries: list[tuple[int, int, float]] = []
        self._sides: list[float] = []

    def add(self, part: Part) -> int:
        """Returns the number of its first column."""
        self._parts.append(part)
        self.columns += len(part.column_lower)
        return self.columns - len(part.column_lower)

    def add_free_column(self) -> int:
        from scipy.sparse import csr_array

        ends, no_rows = np.array([[-np.inf], [np.inf]]), np.empty((2, 0))
        return self.add(Part(ends[0], ends[1], np.zeros(1, bool), csr_array((0, 1)), *no_rows))

    def tie(self, theirs: Linear | int, column: int, scale: float, factor: float = 1.0) -> None:
        """theirs = factor * scale * column. A number stands for another column."""
        # Solvers drop a tiny coefficient and refuse a huge one. So a small scale goes to the user's
        # side, and a large one is shared between both.
        weight = 1 / min(scale, 2 ** (np.log2(scale) // 2))
        row = len(self._sides)
        self._entries.append((row, column, factor * scale * weight))
        if isinstance(theirs, int):
            self._entries.append((row, theirs, -weight))
            theirs = Linear([])
        for variable, coefficient in theirs.terms:
            place, _ = self._theirs.setdefault(
                self._library.key(variable), (len(self._theirs), variable)
            )
            self._entries.append((row, -1 - place, -weight * coefficient))
        self._sides.append(weight * theirs.constant)

    def finish(self) -> list[Any]:
        """Adds it all, and returns a variable for each column."""
        from scipy.sparse import csr_array, vstack

        lower, upper, is_integer, matrices, row_lower, row_upper = zip(*self._parts, strict=True)
        width = self.columns + len(self._theirs)
        firsts = np.cumsum([0, *map(len, lower)])
        own = csr_array(
            (
                np.concatenate([matrix.data for matrix in matrices]),
                np.concatenate(
                    [m.indices + first for m, first in zip(matrices, firsts, strict=False)]
                ),
                np.concatenate([[0], *(np.diff(matrix.indptr) for matrix in matrices)]).cumsum(),
            ),
            shape=(sum(map(len, row_lower)), width),
        )
        rows, columns, values = np.array(self._entries).reshape(-1, 3).T
        places = (
            rows.astype(int),
            np.where(columns < 0, self.columns - 1 - columns, columns).astype(int),
        )
        matrix = vstack([own, csr_array((values, places), shape=(len(self._sides), width))], "csr")
        matrix.eliminate_zeros()
        self.rows, self.nonzeros = matrix.shape[0], matrix.nnz

        ours = self._library.add_columns(*map(np.concatenate, (lower, upper, is_integer)))
        variables = ours + [variable for _, variable in self._theirs.values()]
        sides = (np.concatenate([*side, self._sides]) for side in (row_lower, row_upper))
        self._library.add_rows(Rows(matrix, variables, *sides))
        return ours
