"""Fitted scikit-learn, XGBoost, LightGBM and Keras models as ONNX, through their own exporters.

Each graph reads one row of numbers. A category with a name goes by its place among the levels.
"""

import copy
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper, numpy_helper

from milpc._values import Error, is_instance

OPSET, TREE_OPSET = 15, 3
ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")

# By a feature's place: the values that an encoder knows.
Levels = dict[int, list[Any]]


def export_keras(model: Any) -> ModelProto:
    if not model.built:
        raise Error(f"{model.name} has not been built")
    # The exporter refuses a model that has only been loaded.
    model.predict([np.zeros((1, *x.shape[1:])) for x in model.inputs], verbose=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        model.export(str(path), format="onnx", verbose=False)
        return onnx.load(path)


def export_estimator(estimator: Any, width: int) -> tuple[ModelProto, Levels]:
    """Transformers work in double precision, as they do in scikit-learn, whatever follows them."""
    *transformers, last = _steps(estimator)
    levels: Levels = {}
    if not transformers:
        return _export_last(last, width, levels), levels
    from sklearn.pipeline import make_pipeline

    front = make_pipeline(*copy.deepcopy(transformers))
    _number_categories(front, list(range(width)), levels)
    first = _export_sklearn(front, width, double=True)
    return _joined(first, _export_last(last, count_features(last), {})), levels


def count_features(model: Any) -> int:
    for method in ("num_features", "num_feature"):  # of the boosters
        if hasattr(model, method):
            return int(getattr(model, method)())
    if not hasattr(model, "n_features_in_"):
        raise Error(f"{type(model).__name__} has not been fitted")
    return int(model.n_features_in_)


def _steps(estimator: Any) -> Iterator[Any]:
    if is_instance(estimator, "sklearn.pipeline", "Pipeline"):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif hasattr(estimator, "best_estimator_"):
        yield from _steps(estimator.best_estimator_)
    elif estimator is not None and not isinstance(estimator, str):
        yield estimator


def _number_categories(step: Any, features: list[int] | None, levels: Levels) -> None:
    """Makes a transformer take columns by place, and numbers for the categories in them.

    `features` are the model's own that it reads, or None once they have been changed.
    """
    if is_instance(step, "sklearn.pipeline", "Pipeline"):
        for part in _steps(step):
            _number_categories(part, features, levels)
            features = features if is_instance(part, "sklearn.impute", "SimpleImputer") else None
    elif is_instance(step, "sklearn.compose", "ColumnTransformer"):
        places = step._transformer_to_input_indices
        step.transformers_ = [(n, t, [*map(int, places[n])]) for n, t, _ in step.transformers_]
        for _, part, columns in step.transformers_:
            if columns:
                _number_categories(part, features and [features[c] for c in columns], levels)
    elif is_instance(step, "sklearn.impute", "SimpleImputer"):
        # No feature is missing, so it only drops the columns that were empty.
        step.statistics_ = np.where(step.statistics_ == step.statistics_, 0.0, np.nan)
    elif any(is_instance(step, "sklearn.preprocessing", name) for name in ENCODERS):
        for column, known in enumerate(step.categories_):
            if features:
                levels.setdefault(features[column], known.tolist())
            if not has_names(known.tolist()):
                step.categories_[column] = known.astype(np.int64 if _are_whole(known) else float)
            elif features:
                step.categories_[column] = np.arange(len(known))


def has_names(levels: list[Any]) -> bool:
    return any(isinstance(level, str) for level in levels)


def _are_whole(numbers: Any) -> bool:
    return bool((numbers.astype(float) % 1 == 0).all())


def _export_last(model: Any, width: int, levels: Levels) -> ModelProto:
    library = type(model).__module__.partition(".")[0]
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if "c" in (getattr(booster, "feature_types", None) or ()) or np.any(
        getattr(model, "is_categorical_", None)
    ):
        raise Error(
            f"{type(model).__name__}'s own categories have no export: fit it after a OneHotEncoder"
        )
    if library == "xgboost":
        return _export_xgboost(model, width)
    if library == "lightgbm":
        return _export_lightgbm(model, width, levels)
    if hasattr(model, "_predictors"):  # a histogram booster
        nodes = np.concatenate([tree.nodes for trees in model._predictors for tree in trees])
        splits = nodes[nodes["is_leaf"] == 0][["feature_idx", "num_threshold"]].tolist()
        return _with_thresholds(_export_sklearn(model, width, double=True), splits)
    # Its other trees round each feature to float32, and a classifier without probabilities has no
    # export in double precision.
    lacks_probabilities = hasattr(model, "classes_") and not hasattr(model, "predict_proba")
    return _export_sklearn(model, width, double=not (_has_trees(model) or lacks_probabilities))


def _has_trees(model: Any) -> bool:
    parts = model if isinstance(model, np.ndarray) else getattr(model, "estimators_", ())
    return hasattr(model, "tree_") or any(map(_has_trees, parts))


def _export_sklearn(model: Any, width: int, double: bool) -> ModelProto:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType
    from sklearn.preprocessing import StandardScaler

    row = (DoubleTensorType if double else FloatTensorType)([None, width])
    exported: ModelProto = convert_sklearn(
        model,
        initial_types=[("x", row)],
        target_opset={"": OPSET, "ai.onnx.ml": TREE_OPSET},
        options={StandardScaler: {"div": "div"}},
    )
    return exported


def _export_xgboost(model: Any, width: int) -> ModelProto:
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    unnamed = copy.deepcopy(model)  # the exporter takes no names of features
    (unnamed.get_booster() if hasattr(unnamed, "get_booster") else unnamed).feature_names = None
    row = FloatTensorType([None, width])
    exported: ModelProto = convert_xgboost(unnamed, initial_types=[("x", row)], target_opset=OPSET)
    return exported


def _export_lightgbm(model: Any, width: int, levels: Levels) -> ModelProto:
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    row = FloatTensorType([None, width])
    exported: ModelProto = convert_lightgbm(
        model, initial_types=[("x", row)], target_opset=OPSET, zipmap=False
    )
    booster = getattr(model, "booster_", model)
    categorical = booster.params.get("categorical_column", ())
    levels.update(zip(categorical, booster.pandas_categorical or (), strict=False))
    nodes = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    for node in nodes:
        nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    splits = [(n["split_feature"], n["threshold"]) for n in nodes if n.get("decision_type") == "<="]
    return _with_thresholds(exported, splits)


def _with_thresholds(exported: ModelProto, splits: list[tuple[int, float]]) -> ModelProto:
    """These trees compare in double precision, and their exporters round the thresholds."""
    with np.errstate(over="ignore"):
        exact = {(feature, float(np.float32(cut))): cut for feature, cut in splits}
    for node in exported.graph.node:
        if node.op_type.startswith("TreeEnsemble"):
            fields = {attribute.name: attribute for attribute in node.attribute}
            rounded = zip(
                fields["nodes_featureids"].ints, fields["nodes_values"].floats, strict=True
            )
            values = numpy_helper.from_array(np.array([exact.get(s, s[1]) for s in rounded]))
            fields["nodes_values"].CopyFrom(helper.make_attribute("nodes_values_as_tensor", values))
    exported.graph.input[0].type.tensor_type.elem_type = TensorProto.DOUBLE
    _set_opsets(exported)
    return exported


def _set_opsets(model: ModelProto) -> None:
    model.ClearField("opset_import")
    model.opset_import.extend(
        [helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", TREE_OPSET)]
    )


def _joined(first: ModelProto, second: ModelProto) -> ModelProto:
    graph = onnx.compose.add_prefix_graph(first.graph, "front_", rename_inputs=False)
    rest = onnx.compose.add_prefix_graph(second.graph, "last_")
    features = rest.input[0]
    to = features.type.tensor_type.elem_type
    graph.node.append(helper.make_node("Cast", [graph.output[0].name], [features.name], to=to))
    graph.node.extend(rest.node)
    graph.initializer.extend(rest.initializer)
    graph.ClearField("output")
    graph.output.extend(rest.output)
    second.graph.CopyFrom(graph)
    _set_opsets(second)
    return second


def choose_outputs(model: ModelProto, scores: bool) -> tuple[str, str | None]:
    """The tensor with a classifier's probabilities, or with its score for each class.

    Also gives the function that is left out to get the scores: LOGISTIC or SOFTMAX.
    """
    graph = model.graph
    zipped = [node.input[0] for node in graph.node if node.op_type == "ZipMap"]
    probabilities = (zipped or [graph.output[-1].name])[0]
    if (
        graph.node[-1].op_type == "ArrayFeatureExtractor"
        and graph.node[-1].output[0] == probabilities
    ):
        return graph.node[-1].input[0], None  # which would keep only the second class's margin
    if not scores or sum(node.op_type.endswith("Classifier") for node in graph.node) > 1:
        return probabilities, None
    for node in reversed(graph.node):
        transform = next((a.s.decode() for a in node.attribute if a.name == "post_transform"), "")
        if transform in ("LOGISTIC", "SOFTMAX"):
            return f"{node.output[-1]}:raw", transform
        if node.op_type == "Softmax":
            return node.input[0], "SOFTMAX"
        readers = (other for other in graph.node if node.output[0] in other.input)
        if node.op_type == "Sigmoid" and not any(other.op_type == "Sub" for other in readers):
            return node.input[0], "LOGISTIC"
        if node.op_type == "Sigmoid":  # of the second class, and the first has what is left
            graph.node.append(helper.make_node("Neg", [node.input[0]], ["against"]))
            graph.node.append(
                helper.make_node("Concat", ["against", node.input[0]], ["scores"], axis=1)
            )
            return "scores", "LOGISTIC"
    return probabilities, None
