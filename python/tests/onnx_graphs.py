"""Small ONNX files, and GemmGuard's verdict on what ONNX Runtime makes of them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import gemmguard

RUNTIME = "com.microsoft"


class Graph:
    """Its nodes take names of values, arrays as constants, and None for an input that is left out."""

    def __init__(self, opset=21):
        self.opset, self.nodes, self.constants, self.inputs, self.functions = opset, [], [], {}, []
        self.random = np.random.default_rng(0)

    def normal(self, *sizes, scale=1.0):
        return (self.random.normal(size=sizes) * scale).astype(np.float32)

    def weights(self, rows, columns):
        return self.normal(rows, columns, scale=rows**-0.5)

    def input(self, values, name=None):
        name = name or f"x{len(self.inputs)}"
        self.inputs[name] = values
        return name

    def _name(self, value):
        if value is None or isinstance(value, str):
            return value or ""
        tensor = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value))
        tensor.name = f"c{len(self.constants)}"
        self.constants.append(tensor)
        return tensor.name

    def several(self, operator, inputs, outputs, **attributes):
        """The outputs are a flag for each, which says whether it is wanted."""
        domain, _, name = operator.rpartition(".")
        results = [f"v{len(self.nodes)}_{at}" if wanted else "" for at, wanted in enumerate(outputs)]
        names = [self._name(each) for each in inputs]
        self.nodes.append(helper.make_node(name, names, results, f"n{len(self.nodes)}", domain=domain, **attributes))
        return [each for each in results if each]

    def node(self, operator, *inputs, **attributes):
        return self.several(operator, inputs, [True], **attributes)[0]

    def save(self, path, outputs, infer=True):
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)
            for name, values in self.inputs.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "graph", ports, results, self.constants)
        domains = {node.domain for node in self.nodes} | {each.domain for each in self.functions}
        opsets = [helper.make_opsetid(domain, 1 if domain else self.opset) for domain in sorted(domains | {""})]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets, functions=self.functions)
        onnx.save(onnx.shape_inference.infer_shapes(model) if infer else model, path)
        return path


def run_as_written(file, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(file), options).run(None, inputs)


def spoiled(output, by=1e-3):
    """An engine with one output that is off by a share, or by one in every code."""

    def run(file, inputs):
        results = run_as_written(file, inputs)
        right = results[min(output, len(results) - 1)]
        wrong = right ^ 1 if np.issubdtype(right.dtype, np.integer) else right * right.dtype.type(1 + by)
        return [wrong if each is right else each for each in results]

    return run


def verdict(file, inputs, engine=run_as_written):
    """The word for it, and the message."""
    try:
        return "passed", str(gemmguard.assert_onnx(file, inputs, engine))
    except gemmguard.Undecided as undecided:
        return "undecided", str(undecided)
    except AssertionError as failure:
        return "failed", str(failure)


def assert_told_apart(file, inputs, by=1e-3):
    """ONNX Runtime's outputs pass, and fail once any one of them is spoiled."""
    word, message = verdict(file, inputs)
    assert word == "passed", message
    for output in range(len(onnx.load(file).graph.output)):
        word, message = verdict(file, inputs, spoiled(output, by))
        assert word == "failed", f"output {output}: {message}"
