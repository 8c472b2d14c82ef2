"""Exports a model's lookup as an ONNX graph."""

import json
from typing import Any

import numpy as np

from neurocomp import __version__
from neurocomp.core.archive import Path
from neurocomp.core.elsewhere import import_extra
from neurocomp.core.files import replacing
from neurocomp.io.deployed import Deployed

OPSET, IR_VERSION = 17, 8
TINY = 1e-300


class Graph:
    """Adds a node for each call of an operator's name. Arrays and numbers become constants."""

    def __init__(self, onnx: Any) -> None:
        self.onnx = onnx
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def __getattr__(self, operator: str) -> Any:
        def add(*inputs: Any, output: str | None = None, **attributes: Any) -> str:
            names, output = [*map(self.name, inputs)], output or f"value{len(self.nodes)}"
            self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
            return output

        return add

    def sum(self, values: str, axis: int, keep: bool = True) -> str:
        return str(self.ReduceSum(values, np.array([axis], np.int64), keepdims=keep))


def _distances(g: Graph, model: Deployed, y: str, known: str, units: Any, axis: int) -> str:
    """By direct differences, along the last axis, which is number `axis`."""
    w = g.Mul(units, known)
    gaps = g.Abs(g.Sub(y, w))
    if model.metric == "euclidean":
        return str(g.Sqrt(g.sum(g.Mul(gaps, gaps), axis, False)))
    if model.metric == "manhattan":
        return g.sum(gaps, axis, False)
    widest = g.ReduceMax(gaps, axes=[axis], keepdims=model.metric == "minkowski")
    if model.metric == "chebyshev":
        return str(widest)
    powers = g.sum(g.Pow(g.Div(gaps, g.Max(widest, TINY)), model.p), axis)
    return g.sum(g.Mul(widest, g.Pow(powers, 1 / model.p)), axis, False)


def _keys(g: Graph, model: Deployed, y: str, known: str, units: str) -> str:
    """Rows by units: the distance, or for the Euclidean metric what rises with it."""
    if model.metric in ("manhattan", "chebyshev", "minkowski"):
        y, known = (g.Unsqueeze(part, np.array([1], np.int64)) for part in (y, known))
        return _distances(g, model, y, known, units, 2)
    columns = g.Transpose(units)
    dots, unit_squares = g.MatMul(y, columns), g.MatMul(known, g.Mul(columns, columns))
    row_squares = g.sum(g.Mul(y, y), 1)
    if model.metric == "euclidean":
        return str(g.Sub(unit_squares, g.Add(dots, dots)))
    if model.metric == "dot":
        return str(g.Neg(dots))
    if model.metric == "cosine":
        return str(g.Sub(1.0, g.Div(dots, g.Sqrt(g.Max(g.Mul(row_squares, unit_squares), TINY)))))
    union = g.Sub(g.Add(row_squares, unit_squares), dots)
    return str(g.Div(g.Sub(union, dots), g.Max(union, TINY)))


def write_onnx(network: Any, path: Path) -> None:
    """The input is `X`. The outputs are `label`, if there are labels, `unit` and `distance`."""
    onnx, model = import_extra("onnx", "onnx", "Writing ONNX"), Deployed(network)
    g, types = Graph(onnx), onnx.TensorProto
    x = g.Cast("X", to=types.DOUBLE)
    known = g.Cast(g.Equal(x, x), to=types.DOUBLE)
    y = g.Mul(g.Sub(x, model.origin), model.factors)
    if model.axes is None:
        y = g.Where(g.Equal(x, x), y, 0.0)
    else:  # a projection has no use for a row with a gap
        y = g.MatMul(y, model.axes.T)
        known = g.Cast(g.Equal(y, y), to=types.DOUBLE)
    length = g.sum(g.Abs(y), 1, False)
    usable = g.And(g.Less(length, np.inf), g.Greater(g.sum(known, 1, False), 0.0))
    units = g.name(model.units)
    keys = _keys(g, model, y, known, units)
    winners = g.ArgMin(keys, axis=1, keepdims=False)
    if model.metric == "euclidean":
        distances = _distances(g, model, y, known, g.Gather(units, winners), 1)
    else:
        distances = g.ReduceMin(keys, axes=[1], keepdims=False)
    g.Where(usable, winners, np.int64(-1), output="unit")
    g.Where(usable, g.Mul(distances, float(model.loss)), np.nan, output="distance")
    outputs = {"unit": types.INT64, "distance": types.DOUBLE}
    if (labels := model.labels) is not None:
        labels = labels if labels.dtype.kind in "biuf" else labels.astype(str).astype(object)
        blank = {"O": "", "f": np.nan, "i": -1}.get(labels.dtype.kind, 0)  # at unit -1
        g.Gather(np.append(labels, np.array(blank, labels.dtype)), "unit", output="label")
        outputs = {"label": onnx.helper.np_dtype_to_tensor_dtype(labels.dtype), **outputs}

    describe, row_type = onnx.helper.make_tensor_value_info, onnx.helper.np_dtype_to_tensor_dtype
    graph = onnx.helper.make_graph(
        g.nodes,
        "neurocomp",
        [describe("X", row_type(model.dtype), ["rows", model.n_features])],
        [describe(name, kind, ["rows"]) for name, kind in outputs.items()],
        g.constants,
    )
    proto = onnx.helper.make_model(
        graph,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="neurocomp",
        producer_version=__version__,
    )
    if model.feature_names is not None:
        onnx.helper.set_model_props(proto, {"features": json.dumps(list(model.feature_names))})
    with replacing(path) as file:
        file.write(proto.SerializeToString())
