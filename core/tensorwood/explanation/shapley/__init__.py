"""Exact path-dependent SHAP values of one forest. docs/explain.md has the method."""
