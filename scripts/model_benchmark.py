"""Times 'gemmguard compare --model' on MiniLM in a 1 GB heap, beside the same method in NumPy.

python scripts/model_benchmark.py all-minilm-l6-v2.onnx
"""

import json
import os
import sys
import tempfile
from typing import Any

import numpy as np
import onnx
from compare_benchmark import against, best_of_three, compare, rounded, save
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from scipy.special import erf

INPUTS = ("input_ids", "attention_mask", "token_type_ids")
DRAWS = 8
ROUNDOFF = 2.0**-24
# The noise of each step, in roundoffs of its result.
NOISE = {
    "Add": 0.45,
    "Sub": 0.45,
    "Mul": 0.45,
    "Div": 0.45,
    "Sqrt": 0.45,
    "Pow": 2,
    "Erf": 2,
    "Softmax": 2,
    "ReduceMean": 8,
}


def wide(value: Any) -> Any:
    return value.astype("f8") if value.dtype.kind == "f" else value


def in_numpy(file: str) -> int:
    """Draws the scales, and after a failure tries each product in TF32. It reuses what lies before that product."""
    model = ReferenceEvaluator(file)
    exact = {name: wide(value) for name, value in model.rt_inits_.items()} | {n: np.load(f"{n}.npy") for n in INPUTS}
    nodes, last, random = model.rt_nodes_, model.output_names[0], np.random.default_rng(0)
    sizes = {}

    def step(node: Any, given: list[Any]) -> Any:
        own = {"Erf": erf, "MatMul": np.matmul}.get(node.op_type)
        return wide(np.asarray(own(*given) if own else node.run(*given)[0]))

    for node in nodes:
        given = [exact[name] for name in node.input]
        y = exact[node.output[0]] = step(node, given)
        if node.op_type == "MatMul":
            sizes[node] = 0.28 * ROUNDOFF * np.sqrt(given[0].shape[-1] * (y * y + given[0] ** 2 @ given[1] ** 2))
        elif node.op_type in NOISE and y.dtype.kind == "f" and y.size > 1:
            sizes[node] = NOISE[node.op_type] * ROUNDOFF * abs(y)

    def error(narrow: Any = None) -> Any:
        values = dict(exact)
        for node in nodes[nodes.index(narrow) if narrow else 0 :]:
            given = [values[name] for name in node.input]
            y = step(node, [wide(rounded(x.astype("f4"), 11)) for x in given] if node is narrow else given)
            values[node.output[0]] = (
                y + sizes[node] * random.normal(size=y.shape) if not narrow and node in sizes else y
            )
        return values[last] - exact[last]

    scales, errors = np.sqrt(sum(error() ** 2 for _ in range(DRAWS)) / DRAWS), np.load("y.npy") - exact[last]
    if np.mean((errors / scales) ** 2) < 4:
        return 0
    products = [node for node in nodes if node.op_type == "MatMul"]
    print(min(products, key=lambda node: np.sum(((errors - error(node)) / scales) ** 2)).onnx_node.name)
    return 1


def narrowed(model: onnx.ModelProto, product: onnx.NodeProto) -> onnx.ModelProto:
    """The model with that product's operands rounded to TF32, by Veltkamp's splitting."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.initializer.append(numpy_helper.from_array(np.float32(8193), "split"))
    at = list(model.graph.node).index(product)
    for operand, x in enumerate(product.input):
        copy.graph.node[at].input[operand] = f"{x}.high"
        for operator, inputs, suffix in (
            ("Mul", [x, "split"], "c"),
            ("Sub", [f"{x}.c", x], "d"),
            ("Sub", [f"{x}.c", f"{x}.d"], "high"),
        ):
            copy.graph.node.insert(at, helper.make_node(operator, inputs, [f"{x}.{suffix}"]))
            at += 1
    return copy


def main(file: str) -> None:
    import onnxruntime

    os.environ["JAVA_OPTS"] = "-Xmx1g -XX:+UseParallelGC -XX:NewRatio=4"
    model = onnx.load(file)
    product = [node for node in model.graph.node if node.op_type == "MatMul"][22]
    arguments = [
        f"--model={file}",
        f"--output={model.graph.output[0].name}=y.npy",
        *(f"--input={n}={n}.npy" for n in INPUTS),
    ]
    for tokens in (32, 320):
        ids = np.random.default_rng(0).integers(1000, 20_000, (1, tokens))
        inputs = dict(zip(INPUTS, (ids, np.ones_like(ids), np.zeros_like(ids)), strict=True))
        for status, run in enumerate((model, narrowed(model, product))[: 2 if tokens == 32 else 1]):
            save(**inputs, y=onnxruntime.InferenceSession(run.SerializeToString()).run(None, inputs)[0])
            own, peer = (
                compare(*arguments, status=status),
                best_of_three([sys.executable, SCRIPT, "--numpy", file], status),
            )
            assert not status or json.loads(own.output)["step"] == peer.output.strip() == product.name
            against(f"MiniLM on {tokens} tokens, {'step named' if status else 'passed'}", own, peer)


SCRIPT = os.path.abspath(__file__)
if __name__ == "__main__":
    path = os.path.abspath(sys.argv[-1])
    if "--numpy" in sys.argv:
        sys.exit(in_numpy(path))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(path)
