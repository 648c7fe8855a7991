"""A fitted model and its export, which is held to it wherever a question looks."""

import hashlib
import math
import pickle
import warnings
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from milpc._call import Call
from milpc._exporters import (
    Levels,
    choose_outputs,
    count_features,
    export_estimator,
    export_keras,
    has_names,
)
from milpc._problem import Network, Problem
from milpc._values import Error, Floats, is_instance

PROBES = 128
# Of an output's size and spread: some hundred roundings in float32.
ALLOWED_SHARE = 2e-5
KEPT_EXPORTS = 8
SPARSE_ADVICE = "; XGBoost takes the zeros of a sparse matrix for missing values"


class _Contents:
    """A model that equals another if all that it holds does, so that a refit is exported anew."""

    def __init__(self, model: Any) -> None:
        self.model = model
        state = (model.to_json(), model.get_weights()) if _is_keras(model) else model
        self._digest = hashlib.sha256(pickle.dumps(state)).digest()

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Contents) and self._digest == other._digest


def _is_keras(model: Any) -> bool:
    return is_instance(model, "keras", "Model")


@lru_cache(KEPT_EXPORTS)
def _export(contents: _Contents, scores: bool) -> tuple[bytes, list[str], str | None, Levels]:
    model = contents.model
    if _is_keras(model):
        return export_keras(model).SerializeToString(), [], None, {}
    exported, levels = export_estimator(model, count_features(model))
    if len(exported.graph.output) == 1:
        return exported.SerializeToString(), [], None, levels
    output, link = choose_outputs(exported, scores)
    return exported.SerializeToString(), [output], link, levels


def _feature_names(model: Any) -> list[str] | None:
    if is_instance(model, "xgboost", "Booster"):
        return list(model.feature_names) if model.feature_names else None
    names = model.feature_name() if is_instance(model, "lightgbm", "Booster") else None
    names = getattr(model, "feature_names_in_", names)
    # LightGBM makes up names where it was given none.
    return None if names is None or next(iter(names)) == "Column_0" else list(names)


class Fitted:
    """A classifier's outputs are its probabilities, or with `scores` what comes before them."""

    def __init__(self, model: Any, scores: bool) -> None:
        self._model, self.name = model, type(model).__name__
        try:
            with warnings.catch_warnings(action="ignore"):
                self.serialized, self.outputs, self._link, levels = _export(
                    _Contents(model), scores
                )
        except (Error, ImportError):
            raise
        except Exception as error:
            raise Error(f"cannot export {self.name}: {str(error)[:400]}") from error
        self.levels = {feature: list(known) for feature, known in levels.items()}
        self.features = _feature_names(model)
        self.classes: list[Any] | None = None
        if self.outputs and hasattr(model, "classes_"):
            self.classes = np.asarray(model.classes_).tolist()

        self.shapes = [port.shape for port in self._problem.ports["input"]]

    @cached_property
    def _problem(self) -> Problem:
        return Problem(Call({}), {"": Network(self.serialized, outputs=self.outputs)})

    def is_coded(self, feature: int) -> bool:
        """Whether the export takes its levels by their places."""
        is_native = type(self._model).__module__.startswith("lightgbm")
        return feature in self.levels and (is_native or has_names(self.levels[feature]))

    def _as_given(self, rows: Floats) -> Any:
        if _is_keras(self._model):
            parts = np.split(rows, np.cumsum([math.prod(s) for s in self.shapes])[:-1], axis=1)
            return [p.reshape(-1, *s[1:]) for p, s in zip(parts, self.shapes, strict=True)]
        table: Any = rows
        if self.features or any(map(self.is_coded, self.levels)):
            import pandas as pd

            table = pd.DataFrame(rows, columns=self.features)
            for feature in filter(self.is_coded, self.levels):
                levels = self.levels[feature]
                names = pd.Series([levels[int(code)] for code in rows[:, feature]], dtype=object)
                is_native = type(self._model).__module__.startswith("lightgbm")
                table.isetitem(feature, names.astype("category") if is_native else names)
        if is_instance(self._model, "xgboost", "Booster"):
            import xgboost

            return xgboost.DMatrix(table)
        return table

    def run(self, rows: Floats) -> Floats:
        """By the model itself. A classifier gives its probabilities, if it has any."""
        model = self._model
        try:
            given = self._as_given(rows)
            with warnings.catch_warnings(action="ignore"):
                if _is_keras(model):
                    found = model.predict(given, verbose=0)
                elif self.classes and hasattr(model, "predict_proba"):
                    found = model.predict_proba(given)
                else:
                    found = (model.decision_function if self.classes else model.predict)(given)
        except (ValueError, TypeError, IndexError) as error:
            raise Error(f"{self.name} fails inside the region: {error}") from error
        parts = found if isinstance(found, list) else [found]
        y = np.hstack([np.asarray(part, np.float64).reshape(len(rows), -1) for part in parts])

        if self.outputs and y.shape[1] == 1:  # of the second class
            y = np.hstack([-y if self.classes else 1 - y, y])
        return np.asarray(y, np.float64)

    def finish(self, outputs: Floats) -> Floats:
        """From the export's outputs to those of `run`."""
        if self._link is None:
            return outputs
        shares: Floats = softmax(outputs, axis=1) if self._link == "SOFTMAX" else expit(outputs)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def check(
        self, boxes: Sequence[Floats], network: Network | None = None, steps: Sequence[float] = ()
    ) -> None:
        """At the middle of every box, and at points and corners of some."""
        if network and (network.mean is not None or network.std is not None):
            raise Error(f"{self.name} takes no mean or std: put a scaler in its pipeline")
        random = np.random.default_rng(0)
        ends = np.array(boxes)
        chosen = ends[random.integers(len(ends), size=PROBES * bool(np.ptp(ends, axis=1).any()))]
        shares = random.random(chosen[:, 0].shape)
        shares[::4] = shares[::4].round()
        shares = np.vstack([np.full(ends[:, 0].shape, 0.5), shares])
        lower, upper = np.vstack([ends, chosen]).transpose(1, 0, 2)
        moves = shares * (upper - lower)
        for feature in np.flatnonzero(steps).tolist():
            moves[:, feature] = (moves[:, feature] / steps[feature]).round() * steps[feature]
        probes = np.minimum(lower + moves, upper)
        actual = self.run(probes)
        found = self.finish(np.array([self._problem.evaluate(x) for x in probes]))
        if found.shape != actual.shape:
            raise Error(f"the export of {self.name} has other outputs than it has itself")
        errors = np.abs(found - actual).max(axis=1)
        if errors.max() <= ALLOWED_SHARE * (np.abs(actual).max() + np.ptp(actual)):
            return
        if (wrong := np.flatnonzero(~(errors <= ALLOWED_SHARE * self._size_around(probes)))).size:
            raise Error(
                f"the export of {self.name} gives {found[wrong[0]]} at {probes[wrong[0]]}, where "
                f"it gives {actual[wrong[0]]} itself, so no answer would hold"
                + SPARSE_ADVICE
                * ("XGB" in repr(self._model))
            )

    def _size_around(self, probes: Floats) -> float:
        """Of the outputs in a wider region, since the terms of a small one may cancel."""
        around = np.resize(probes, (PROBES, probes.shape[1]))
        factors = np.random.default_rng(0).uniform(0, 2, around.shape)
        factors[:, list(self.levels)] = 1
        return float(np.abs(self.run(around * factors)).max())
