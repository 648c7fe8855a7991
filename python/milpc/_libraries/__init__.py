"""What milpc needs of a modelling library. Each adapter is imported on first use."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from milpc._values import Floats, is_instance

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# An adapter's module, by the module and the class of its library's models.
ADAPTERS = {
    ("pyomo.core.base.block", "BlockData"): "pyomo",
    ("gurobipy", "Model"): "gurobi",
    ("pyscipopt", "Model"): "scip",
    ("highspy", "Highs"): "highs",
    ("pulp", "LpProblem"): "pulp",
    ("ortools.math_opt.python.mathopt", "Model"): "mathopt",
}


class Linear(NamedTuple):
    terms: Sequence[tuple[Any, float]]
    constant: float = 0.0


class Limits(NamedTuple):
    name: str
    lower: float
    upper: float
    is_whole: bool


class Rows(NamedTuple):
    """lower ≤ matrix @ variables ≤ upper. Each is an equation, or has one finite side."""

    matrix: "csr_array"
    variables: list[Any]
    lower: Floats
    upper: Floats

    def each(self) -> list[tuple[list[Any], list[float], float, float]]:
        """The variables, coefficients and sides of each."""
        variables = [self.variables[column] for column in self.matrix.indices.tolist()]
        values, starts = self.matrix.data.tolist(), self.matrix.indptr.tolist()
        sides = zip(starts, starts[1:], self.lower.tolist(), self.upper.tolist(), strict=False)
        return [(variables[a:b], values[a:b], lower, upper) for a, b, lower, upper in sides]


class Memory:
    """What a model's embeddings have left for later ones. A copy of the model starts anew."""

    def __init__(self) -> None:
        self.definitions: dict[Hashable, Any] = {}
        self.starts: list[tuple[Any, float]] = []
        self.mark: Any = None  # for the adapter

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, ()


class Library(ABC):
    """A variable is whatever the adapter takes for one."""

    # Whether a start stays with its variables while the model is changed.
    keeps_starts = False

    def __init__(self, model: Any) -> None:
        self.model = model
        self.constraints: Any = None

    @abstractmethod
    def linear(self, expression: Any) -> Linear | None:
        """None for anything but one of its variables or linear expressions."""

    @abstractmethod
    def limits(self, variable: Any) -> Limits: ...

    @abstractmethod
    def add_columns(
        self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]
    ) -> list[Any]: ...

    @abstractmethod
    def add_rows(self, rows: Rows) -> None: ...

    @abstractmethod
    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        """After a solve. A variable without a value gives None, or raises."""

    @abstractmethod
    def start(self, variables: list[Any], values: list[float]) -> Any: ...

    def unpack(self, given: Any) -> NDArray[Any] | None:
        """The elements of one of its own arrays."""
        return None

    def pack(self, variables: NDArray[Any]) -> Any:
        """An array of variables, as the user gets it."""
        return variables

    def key(self, variable: Any) -> Hashable:
        """Tells variables apart while they are alive. Comparing them would give a constraint."""
        return id(variable)

    def memory(self, variable: Any = None) -> Memory:
        """Which holds what is known of that variable."""
        return remembered_by(self.model)


# For the models that take no attributes. What they remember must not keep them alive.
MEMORIES: WeakKeyDictionary[Any, Memory] = WeakKeyDictionary()


def remembered_by(owner: Any) -> Memory:
    if not hasattr(owner, "__dict__"):
        return MEMORIES.setdefault(owner, Memory())
    memory: Memory = vars(owner).setdefault("_milpc", Memory())
    return memory


def library_of(model: Any) -> Library:
    if model is None:
        return adapter("cvxpy", None)
    for kind, name in ADAPTERS.items():
        if is_instance(model, *kind):
            return adapter(name, model)
    raise TypeError(
        "the model is a Pyomo block, a model of gurobipy, PySCIPOpt, highspy, PuLP or MathOpt, or "
        f"None for CVXPY, not {type(model).__name__}"
    )


def adapter(name: str, model: Any) -> Library:
    library: Library = import_module(f"{__name__}.{name}").Adapter(model)
    return library


def finite(bounds: Floats) -> list[float | None]:
    return np.where(np.isfinite(bounds), bounds.astype(object), np.array(None)).tolist()  # type: ignore[no-any-return]
