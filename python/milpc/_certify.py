"""Clean, attacked and certified accuracy on a data set."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from milpc import _bindings as c
from milpc._call import Call, Options, Owned
from milpc._journal import check_output
from milpc._names import Values
from milpc._networks import Model, Subject
from milpc._problem import Network, Problem
from milpc._questions import VERDICTS
from milpc._regions import Ball, Norm, box_shape, describe, sample_shape
from milpc._samples import read_samples
from milpc._survey import Survey, paths_of, points_of
from milpc._values import Error, FilePath, Floats, floats, fraction, string, text

if TYPE_CHECKING:
    from distributed import Client

# An export is tested in the widest balls of so many samples, and at so many counterexamples.
EXPORT_CHECKS = 8


@dataclass(frozen=True, eq=False)
class Certification:
    """Accuracies are shares of all samples. `verdicts` has a row per sample, and a column per eps.

    `counterexamples`, `proofs` and `centers` go by the samples' numbers, and the last two are
    files. `labels` are the places of the samples' scores, as a Ball takes them.
    """

    eps: Floats
    clean: float
    attacked: Floats
    certified: Floats
    verdicts: NDArray[np.str_] = field(repr=False)
    correct: NDArray[np.bool_] = field(repr=False)
    labels: NDArray[np.int64] = field(repr=False)
    counterexamples: dict[int, Floats] = field(repr=False)
    proofs: dict[int, str] = field(repr=False)
    centers: dict[int, str] = field(repr=False)
    svg: str = field(repr=False)
    _inputs: list[FilePath] = field(repr=False)

    def __str__(self) -> str:
        rows = zip(self.eps, self.attacked, self.certified, strict=True)
        lines = [f"{eps:<12.6g}{self.clean:>7.1%}{a:>10.1%}{b:>11.1%}" for eps, a, b in rows]
        return "\n".join([f"{'eps':<12}  clean  attacked  certified", *lines])

    def _repr_svg_(self) -> str:
        return self.svg

    def plot(self, path: FilePath) -> None:
        """Writes the accuracies against the radius, as SVG."""
        check_output(path, self._inputs)
        svg = self.svg.encode()
        Call({}).run(c.library.milpc_write_text, c.Text(svg, len(svg)), string(path))


def certify(
    model: Model,
    data: Any,
    eps: float | str | Iterable[float | str],
    *,
    labels: FilePath | None = None,
    norm: Norm = "inf",
    clip: tuple[Values, Values] | None = None,
    integers: Sequence[int] = (),
    one_hot: Sequence[Sequence[int]] = (),
    real: bool = False,
    sample_timeout: float | None = None,
    results: FilePath | None = None,
    counterexamples: FilePath | None = None,
    proof: FilePath | None = None,
    client: "Client | None" = None,
    **options: Unpack[Options],
) -> Certification:
    """Verifies the ball around each sample at each radius of `eps`, such as [0.01, "4/255"].

    `data` is a tuple (inputs, labels), a torch Dataset or DataLoader, or a .npz, .npy or CSV file,
    for which `labels` is the command's --labels. Answers are appended to the file `results`, and
    taken from it while the model, the sample and the options are the same. `counterexamples` and
    `proof` are folders. `timeout` is for the whole call, and `sample_timeout` for one sample at one
    radius. With a `client`, its cluster does the work.
    """
    call = Call(options)
    if sample_timeout is not None and not sample_timeout > 0:
        raise Error(f"sample_timeout must be above 0, not {sample_timeout}")
    subject = Subject(model)
    samples, radii = read_samples(data, labels, subject.names, _classes(model)), _radii(eps)
    first = Ball(samples.inputs[0], radii[-1], clip, None, norm, integers=integers, one_hot=one_hot)
    ball = cast("Ball", describe(first, subject.names))
    networks = subject.serialize(sample_shape(ball))
    if len(networks) != 1:
        raise Error("certify takes one model")
    (network,) = networks.values()
    # This also refuses a clip whose axes are in another order.
    needs_problem = subject.has_modules or len(box_shape(ball)) > 1
    problem = Problem(call, networks, replace(ball, norm="inf")) if needs_problem else None
    for center in samples.inputs[:: -(-len(samples.inputs) // EXPORT_CHECKS)] if problem else ():
        subject.check(cast("Problem", problem), replace(ball, center=center))

    options["timeout"] = call.options.timeout
    seconds = sample_timeout or np.inf
    survey = Survey(
        network, samples, ball, radii, real, seconds, options, results, counterexamples, proof
    )
    if client is None:
        found = survey.run()
        points = points_of(found)
    else:
        from milpc._survey_cluster import survey_on_cluster

        found, points = survey_on_cluster(client, survey)
    for i, path in paths_of(found, "counterexample").items():
        points[i] = points[i] if i in points else np.load(path).astype(float).ravel()
    for x in list(points.values())[:EXPORT_CHECKS] if problem else ():
        subject.check_at(cast("Problem", problem), x)
    sources = (network.model, data, labels, results)
    return _report(found, points, [s for s in sources if isinstance(s, str | os.PathLike)])


def _classes(model: Model) -> Any:
    """Those of a fitted classifier, unless its own label is among the chosen outputs."""
    given = next(iter(model.values()), b"") if isinstance(model, Mapping) else model
    network = given if isinstance(given, Network) else Network(given)
    return None if "label" in str(network.outputs) else getattr(network.model, "classes_", None)


def _radii(eps: float | str | Iterable[float | str]) -> list[float]:
    listed: Any = eps.split(",") if isinstance(eps, str) else eps
    if isinstance(listed, Iterable) and getattr(listed, "ndim", None) != 0:
        listed = [fraction("eps", e) if isinstance(e, str) else e for e in listed]
    return sorted({radius + 0.0 for radius in floats(listed, "eps").ravel().tolist()})


def _report(found: Owned, points: dict[int, Floats], inputs: list[FilePath]) -> Certification:
    result = found.fields
    accuracies, samples = result.accuracies[: result.radius_count], result.samples[: result.count]
    svg = Call({}).get(c.library.milpc_plot_accuracy, found)
    return Certification(
        np.array([at.eps for at in accuracies]),
        result.clean / result.count,
        np.array([at.attacked for at in accuracies]) / result.count,
        np.array([at.certified for at in accuracies]) / result.count,
        np.array(VERDICTS)[[sample.outcomes[: result.radius_count] for sample in samples]],
        np.array([sample.correct for sample in samples]),
        np.array([sample.label for sample in samples]),
        dict(sorted(points.items())),
        paths_of(found, "proof"),
        paths_of(found, "center"),
        text(svg.fields.data),
        inputs,
    )
