"""What onnxruntime's CUDA provider can run. Its registry cannot be listed without CUDA's own libraries."""

_FLOATS = {"float", "double"}
_NUMBERS = _FLOATS | {"int32", "int64"}
_ALL = _NUMBERS | {"bool"}

KERNELS = {
    operator: types
    for operators, types in [
        ("Abs Add CumSum Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod Mul Neg Range", _NUMBERS),
        ("ReduceMax ReduceMin ReduceSum Sub TopK Where", _NUMBERS),
        ("ArgMax Ceil Exp Floor Log MatMul Reciprocal ReduceMean Sigmoid Softmax Sqrt", _FLOATS),
        ("Cast Concat Equal Expand Flatten Gather GatherElements Identity If Loop Reshape Shape", _ALL),
        ("Slice Squeeze Transpose Unsqueeze", _ALL),
        ("And Not Or", {"bool"}),
        ("Pad", _FLOATS | {"bool"}),
    ]
    for operator in operators.split()
}
"""In onnxruntime-gpu 1.32 at opset 17, of the types in use. tests/corpus checks it against the full list."""


def data_constraint(schema):
    """The name under which an operator's schema, and its kernels, give the type of its data."""
    names = {each.type_param_str for each in schema.type_constraints}
    return next(name for name in ("T", "V", "T1") if name in names)
