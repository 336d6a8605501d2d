"""Writes this folder's files. Run it here with scikit-learn 0.24, and again with 1.3."""

import joblib
import numpy as np
import sklearn
from sklearn import ensemble
from sklearn.experimental import enable_hist_gradient_boosting  # noqa: F401

random = np.random.RandomState(0)
X = np.column_stack([random.normal(size=200).round(1), random.choice([0, 1, 3, 7, 200], 200)])
signal = X[:, 0] + 2 * (X[:, 1] == 3) - (X[:, 1] == 200)
two, three = np.where(signal > 1, "yes", "no"), np.digitize(signal, [0, 2])
rows = np.vstack([X[:30], [[0, 2], [0, 3.5], [0, 200.9], [0, 254]]])
few = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
histogram = {"max_iter": 2, "max_depth": 2, "categorical_features": [1]}
MODELS = {
    "0.24": {
        "exponential": (ensemble.GradientBoostingClassifier(loss="exponential", **few), two),
        "multinomial": (ensemble.GradientBoostingClassifier(**few), three),
        "poisson": (ensemble.HistGradientBoostingRegressor(loss="poisson", **histogram), np.abs(signal)),
    },
    "1.3": {
        "forest": (ensemble.RandomForestClassifier(**few), two),
        "categories": (ensemble.HistGradientBoostingClassifier(**histogram), three),
    },
}

version = sklearn.__version__.rpartition(".")[0]
for name, (model, y) in MODELS[version].items():
    joblib.dump(model.fit(X, y), f"{version}_{name}.joblib", compress=9)
    if hasattr(model, "classes_"):
        answers = {"scores": model.predict_proba(rows), "labels": model.predict(rows)}
    else:
        answers = {"scores": model.predict(rows)}
    np.savez_compressed(f"{version}_{name}.npz", rows=rows, **answers)
