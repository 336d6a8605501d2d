"""CatBoost models, from JSON or from the binary .cbm."""
