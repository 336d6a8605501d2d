"""scikit-learn's transformers, from their saved fields to `Step`s. docs/pipelines.md lists them."""
