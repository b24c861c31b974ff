"""ONNX Runtime under `assert_onnx`, with faults planted in the file that it loads."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import gemmguard

LAYERS = 12
X = {"x": np.random.default_rng(0).normal(size=(16, 32)).astype(np.float32)}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    random, nodes, weights, value = np.random.default_rng(1), [], [], "x"
    for at in range(LAYERS):
        weights.append(numpy_helper.from_array(random.normal(size=(32, 32)).astype(np.float32) / 8, f"w{at}"))
        nodes += [
            helper.make_node("MatMul", [value, f"w{at}"], [f"h{at}"], f"product {at}"),
            helper.make_node("Tanh", [f"h{at}"], [f"t{at}"], f"activation {at}"),
            helper.make_node("Add", [value, f"t{at}"], [value := f"y{at}"], f"residual {at}"),
        ]
    ports = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, (16, 32))] for name in ("x", value))
    graph = helper.make_graph(nodes, "layers", *ports, weights)
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    built = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(built, path, save_as_external_data=True, location="weights")
    return path


def engine(changes, when=lambda _: True):
    def run(file, inputs):
        loaded = onnx.load(file)
        for node in loaded.graph.node if when(loaded) else ():
            node.op_type = changes.get(node.name, node.op_type)
        return onnxruntime.InferenceSession(loaded.SerializeToString()).run(None, inputs)

    return run


def test_a_right_engine_passes(model):
    gemmguard.assert_onnx(model, X, lambda file, inputs: onnxruntime.InferenceSession(file).run(None, inputs))


@pytest.mark.parametrize(
    "changes", [{"activation 0": "Erf"}, {"residual 11": "Sub"}, {"activation 7": "Softsign", "residual 9": "Mul"}]
)
def test_the_first_wrong_node_is_found_and_no_copy_is_left(model, changes):
    with pytest.raises(AssertionError, match=f"own inputs is '{next(iter(changes))}'"):
        gemmguard.assert_onnx(model, X, engine(changes))
    assert sorted(each.name for each in model.parent.iterdir()) == ["model.onnx", "weights"]


def test_a_fault_that_goes_when_its_input_is_exposed_blames_no_node(model):
    def is_fused(loaded):
        return "h5" not in [each.name for each in loaded.graph.output]

    with pytest.raises(AssertionError, match="No single node fails"):
        gemmguard.assert_onnx(model, X, engine({"activation 5": "Erf"}, is_fused))


def test_where_leaves_out_padding(model):
    def padded(file, inputs):
        return [np.where(np.arange(16)[:, None] < 10, y, np.nan) for y in engine({})(file, inputs)]

    gemmguard.assert_onnx(model, X, padded, where={"y11": np.arange(16)[:, None] < 10})
    with pytest.raises(AssertionError, match="NaN"):
        gemmguard.assert_onnx(model, X, padded, where={"y11": np.arange(16)[:, None] < 11})


def test_an_engine_that_throws_or_gives_too_little_is_an_error(model):
    with pytest.raises(gemmguard.GemmGuardError, match="ZeroDivisionError"):
        gemmguard.assert_onnx(model, X, lambda *_: [1 / 0])
    with pytest.raises(gemmguard.GemmGuardError, match="must return each output"):
        gemmguard.assert_onnx(model, X, lambda *_: [])
