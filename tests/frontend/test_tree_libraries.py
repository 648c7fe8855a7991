"""One real export from each library of trees, against onnxruntime on a grid of whole numbers."""

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import pytest
import skl2onnx
import xgboost
from onnx_trees import Case
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from test_onnx_trees import check_bounds, check_maximum, check_values, check_verdict

X = np.float32(np.random.default_rng(0).integers(0, 8, (300, 3)))
Y = X[:, 0] / 3 - np.cos(X[:, 1]) + 2 * np.sin(2 * X[:, 2])
TYPES = [("x", FloatTensorType(["n", 3]))]


def from_scikit_learn(folder):
    columns = make_column_transformer(
        (StandardScaler(), [0, 1]), (OneHotEncoder(), [2]), sparse_threshold=0
    )
    model = make_pipeline(columns, GradientBoostingRegressor(n_estimators=20, random_state=0))
    return skl2onnx.to_onnx(model.fit(X, Y), X[:1])


def from_lightgbm(folder):
    model = lightgbm.LGBMRegressor(
        n_estimators=10, num_leaves=8, min_data_per_group=5, cat_smooth=1, n_jobs=1, verbose=-1
    )
    return onnxmltools.convert_lightgbm(
        model.fit(X, Y, categorical_feature=[2]), initial_types=TYPES
    )


def from_xgboost(folder):
    model = xgboost.XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1)
    return onnxmltools.convert_xgboost(model.fit(X, np.digitize(Y, [0, 2])), initial_types=TYPES)


def from_catboost(folder):
    model = catboost.CatBoostClassifier(
        10, depth=3, verbose=0, allow_writing_files=False, thread_count=1
    )
    model.fit(X, (Y > 1).astype(int)).save_model(str(folder / "catboost.onnx"), format="onnx")
    return onnx.load(folder / "catboost.onnx")


@pytest.mark.parametrize("export", [from_scikit_learn, from_lightgbm, from_xgboost, from_catboost])
def test_an_export_answers_as_brute_force_does(export, tmp_path):
    model = export(tmp_path)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    case = Case(model, tmp_path, [(1, 6)] * 3, [range(8)] * 3, ("--integer", "0-2"))
    check_values(case)
    check_bounds(case)
    check_maximum(case, f"Y_{case.y.shape[1] - 1}", lambda x, y: y[-1])
    if case.y.shape[1] > 1:
        case = Case(model, tmp_path, [(5, 7), (2, 4), (1, 1)], [range(8)] * 3, case.options)
        for sign, holds in ((">=", np.greater_equal), ("<", np.less)):
            check_verdict(case, f"({sign} Y_1 Y_2)", lambda y, holds=holds: holds(y[1], y[2]))
            check_verdict(case, f"({sign} Y_0 1)", lambda y, holds=holds: holds(y[0], 1))
