"""The verbs of the command line, as functions. Import them from `tensorwood`.

A model is a path, bytes, a fitted estimator, pipeline or booster, an `onnx.ModelProto`, or what `load`
returned. Data is a path, an array or SciPy sparse matrix [rows, features], a data frame, or a dictionary of
columns.
A refusal is a `TensorwoodError`; a doubt about the data is a `UserWarning`.
`progress`, where given, is called with the share done and the step's name; what it raises stops the work.
"""
