"""One call puts a predictor into the user's model, in any modelling library."""

import math
from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import Any, Literal, TypeAlias, Unpack

from milpc._call import Call, Options, Progress
from milpc._embedding import EmbeddedRow, Embedding
from milpc._libraries import Library, Linear, library_of
from milpc._lineage import Form, Lineage, Link
from milpc._predictor import Predictor
from milpc._problem import Network, Source
from milpc._row_programs import compile_rows
from milpc._tables import Matched, Table
from milpc._values import Error, choice

Push: TypeAlias = Literal["down", "up"] | None
# Seconds before the progress bar shows.
PATIENCE = 1


def _linear(library: Library, element: Any, what: str) -> Linear | None:
    """With each variable once. None for a plain value."""
    linear = None if isinstance(element, Real | str) else library.linear(element)
    if linear is None:
        if type(element).__module__.partition(".")[0] in ("builtins", "numpy", "pandas"):
            return None
        raise Error(
            f"{what} is a {type(element).__name__}, and no number, variable or linear expression "
            "of the model's library"
        )
    terms: dict[Hashable, tuple[Any, float]] = {}
    for variable, weight in linear.terms:
        key = library.key(variable)
        terms[key] = variable, terms.get(key, (None, 0.0))[1] + weight
    if not all(map(math.isfinite, (linear.constant, *(w for _, w in terms.values())))):
        raise Error(f"{what} has a number that is not finite")
    return Linear([term for term in terms.values() if term[1]], float(linear.constant))


def _features(library: Library, predictor: Predictor, row: Sequence[Any]) -> list[Linear]:
    features = []
    for place, element in enumerate(row):
        name = f"feature {predictor.features[place]!r}"
        linear = _linear(library, element, name)
        if linear and predictor.is_coded(place):
            raise Error(f"{name} has named categories, so it must be known, and no variable")
        features.append(linear or Linear([], predictor.encode(place, element)))
    return features


def _outputs(library: Library, predictor: Predictor, x: Matched, y: Any) -> list[list[Linear]]:
    table = Table(y, "y", library.unpack).match(predictor.output_ports, "Y").beside(x)
    return [[_linear(library, e, "y") or Linear([], _finite(e)) for e in row] for row in table]


def _finite(value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise Error(f"y takes variables, linear expressions and finite numbers, not {value!r}")
    return float(value)


def _pushes(pushed: Push | Sequence[Push], outputs: int) -> list[int]:
    each = [pushed] * outputs if pushed is None or isinstance(pushed, str) else list(pushed)
    if len(each) != outputs:
        raise Error(f"pushed has {len(each)} entries, for {outputs} outputs")
    return [0 if way is None else 2 * choice("pushed", way, ("down", "up")) - 1 for way in each]


class _Compilation:
    """Takes the rows in order. Those that read no output of one another are compiled together."""

    def __init__(
        self,
        call: Call,
        library: Library,
        predictor: Predictor,
        pushes: list[int],
        advance: Callable[[], object],
    ) -> None:
        self._call, self._library, self._predictor = call, library, predictor
        self._pushes, self._advance = pushes, advance
        self.lineage = Lineage(library)
        self.rows: list[EmbeddedRow] = []
        self._waiting: list[tuple[Link, list[Linear]]] = []
        # The variables that the waiting rows decide, each with its y, its row and its place there.
        self._decided: dict[Hashable, tuple[Any, Linear, Link, int]] = {}

    def add(self, x: list[Linear], y: Sequence[Linear]) -> None:
        key = self._library.key
        if any(key(variable) in self._decided for linear in x for variable, _ in linear.terms):
            self.flush()
        inputs = [
            self.lineage.trace(f)
            if f.terms
            else Form({}, f.constant, f.constant, f.constant, False)
            for f in x
        ]
        link = Link(self._predictor.network, inputs, [way != 0 for way in self._pushes])
        self._waiting.append((link, x))
        for place, linear in enumerate(y):
            if (variable := self.lineage.unknown_in(linear, x)) is not None:
                self._decided[key(variable)] = variable, linear, link, place

    def flush(self) -> None:
        links = {len(self.rows) + i: link for i, (link, _) in enumerate(self._waiting)}
        boxes: dict[tuple[float, ...], list[Any]] = {}
        for link in links.values():
            boxes.setdefault(tuple(form.step for form in link.inputs), []).append(link.box)
        for steps, alike in boxes.items():
            self._predictor.check(alike, steps)
        programs = compile_rows(self._call, links, self._pushes, self._advance)
        self.rows += [EmbeddedRow(*row, p) for row, p in zip(self._waiting, programs, strict=True)]
        for variable, y, link, place in self._decided.values():
            self.lineage.define(variable, y, link.output(place))
        self._waiting, self._decided = [], {}


def embed(
    model: Any,
    predictor: "Source | Network",
    x: Any,
    y: Any = None,
    *,
    pushed: Push | Sequence[Push] = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
    **options: Unpack[Options],
) -> Embedding:
    """Adds to `model` the variables and rows that make y = predictor(x), for each row of x.

    `model` is a Pyomo block; a model of gurobipy, PySCIPOpt, highspy, PuLP or MathOpt; or None for
    CVXPY. `x` is a vector, a matrix, a data frame or a dict of columns, of variables, linear
    expressions and known values. Its variables' bounds are read now, and must not be widened later.

    `pushed` is "down" if the model never gains by a higher output, "up" if never by a lower, or a
    list of those and None. A fitted classifier's outputs are its scores, or its `probabilities`.
    Those, and smooth units, need a `tolerance`.
    """
    from tqdm.auto import tqdm

    listener = options.pop("progress", None)
    call = Call(options)
    call.options.scaled, call.options.tolerance = True, tolerance
    library = library_of(model)
    table = Table(x, "x", library.unpack)
    source = Predictor(predictor, table.sample, table.labels, scores=not probabilities)
    matched = table.match(source.ports, "X")
    features = [_features(library, source, row) for row in matched.cells]
    outputs = None if y is None else _outputs(library, source, matched, y)
    pushes = _pushes(pushed, source.outputs)

    done = iter(range(1, len(features) + 1))
    hidden = True if listener else None  # which shows it on a terminal
    with tqdm(total=len(features), unit="row", delay=PATIENCE, leave=False, disable=hidden) as bar:

        def advance() -> None:
            bar.update()
            if listener:
                listener(Progress("rows", next(done), len(features), 0, None, None))

        compilation = _Compilation(call, library, source, pushes, advance)
        for i, row in enumerate(features):
            compilation.add(row, outputs[i] if outputs else ())
        compilation.flush()

    embedding = Embedding(library, source, compilation.rows, outputs)
    for embedded, variables in zip(compilation.rows, embedding.outputs, strict=True):
        for place, variable in enumerate(variables):
            compilation.lineage.define(
                variable, Linear([(variable, 1.0)]), embedded.link.output(place)
            )
    compilation.lineage.commit()
    return embedding
