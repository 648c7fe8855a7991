"""Finds the most profitable flat under a fitted pipeline of a scaler, an encoder and trees."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import milpc

# The columns are the area, the number of rooms and the district.
LOWER, UPPER = np.array([20, 1, 0]), np.array([150, 6, 4])
COST_PER_AREA = 6


def train() -> Pipeline:
    """Made-up rents: space pays less and less, rooms should be of 25 m², and districts differ."""
    random = np.random.default_rng(0)
    rows = random.integers(LOWER, UPPER + 1, (2000, 3))
    area, rooms, district = rows.T
    rent = np.array([90, 120, 100, 135, 80])[district] * np.sqrt(area) - 4 * abs(area / rooms - 25)
    columns = make_column_transformer(
        (StandardScaler(), [0, 1]), (OneHotEncoder(), [2]), sparse_threshold=0
    )
    model = make_pipeline(columns, GradientBoostingRegressor(n_estimators=200, random_state=0))
    return model.fit(rows.astype(np.float32), random.normal(rent, 20))


def main() -> None:
    model = train()
    region = milpc.Box(LOWER, UPPER, integers=range(3))
    best = milpc.optimize(model, region, maximize=f"Y_0 - {COST_PER_AREA}*X_0")
    assert best.x is not None
    area, rooms, district = best.x.ravel()
    print(f"{best.status}: {area:.0f} m², {rooms:.0f} rooms, district {district:.0f}")
    print(f"profit: {best.objective:.2f}")
    rent = model.predict(best.x.astype(np.float32).reshape(1, 3))[0]
    print(f"by scikit-learn, profit: {rent - COST_PER_AREA * area:.2f}")


if __name__ == "__main__":
    main()
