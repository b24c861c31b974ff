"""Whole files as ONNX Runtime's optimisers and quantisers write them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto
from onnx_graphs import RUNTIME, Graph, assert_told_apart, run_as_written, spoiled, verdict
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

F = np.float32
WIDTH, HEADS, TOKENS = 64, 4, 8


def operators(file):
    return {node.op_type for node in onnx.load(file).graph.node}


def optimised(file, **settings):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file.with_name("optimised.onnx"))
    for name, value in settings.items():
        options.add_session_config_entry(f"session.{name}", value)
    onnxruntime.InferenceSession(str(file), options)
    return file.with_name("optimised.onnx")


def encoder(folder):
    """One layer of BERT, in the steps that PyTorch exports."""
    g = Graph(opset=17)

    def dense(x, rows=WIDTH, columns=WIDTH):
        return g.node("Add", g.normal(columns, scale=0.1), g.node("MatMul", x, g.weights(rows, columns)))

    def norm(x):
        return g.node("LayerNormalization", x, 1 + g.normal(WIDTH, scale=0.1), g.normal(WIDTH, scale=0.1), axis=-1)

    def heads(x, order):
        return g.node("Transpose", g.node("Reshape", dense(x), np.int64([0, 0, HEADS, WIDTH // HEADS])), perm=order)

    x = norm(g.input(g.normal(2, TOKENS, WIDTH)))
    mask = g.input(np.int64([[1] * TOKENS, [1] * (TOKENS - 3) + [0] * 3]))
    mask = g.node("Unsqueeze", g.node("Unsqueeze", mask, np.int64([1])), np.int64([2]))
    penalty = g.node("Mul", g.node("Sub", F(1), g.node("Cast", mask, to=TensorProto.FLOAT)), F(-10000))
    scores = g.node("Div", g.node("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1])), F(4))
    mixed = g.node("MatMul", g.node("Softmax", g.node("Add", scores, penalty), axis=3), heads(x, [0, 2, 1, 3]))
    mixed = g.node("Reshape", g.node("Transpose", mixed, perm=[0, 2, 1, 3]), np.int64([0, 0, WIDTH]))
    x = norm(g.node("Add", dense(mixed), x))
    wide = dense(x, columns=2 * WIDTH)
    gate = g.node("Add", g.node("Erf", g.node("Div", wide, F(2**0.5))), F(1))
    activated = g.node("Mul", g.node("Mul", wide, gate), F(0.5))
    return g.save(folder / "encoder.onnx", [norm(g.node("Add", dense(activated, rows=2 * WIDTH), x))]), g.inputs


def classifier(folder):
    g = Graph(opset=17)

    def convolution(x, channels):
        return g.node("Conv", x, g.normal(8, channels, 3, 3, scale=0.2), g.normal(8, scale=0.1), pads=[1] * 4)

    first = g.node("Relu", convolution(g.input(g.normal(8, 3, 6, 6)), 3))
    gated = g.node("Mul", first, g.node("Sigmoid", convolution(first, 8)))
    pooled = g.node("Flatten", g.node("GlobalAveragePool", g.node("Add", first, gated)))
    hidden = g.node("Relu", g.node("Gemm", pooled, g.weights(8, 32), g.normal(32, scale=0.1)))
    return g.save(folder / "classifier.onnx", [g.node("MatMul", hidden, g.weights(32, 24))]), g.inputs


def test_the_optimiser_for_transformers(tmp_path):
    file, inputs = encoder(tmp_path)
    fused = tmp_path / "fused.onnx"
    optimizer.optimize_model(str(file), "bert", HEADS, WIDTH, opt_level=0).save_model_to_file(str(fused))
    assert {"Attention", "SkipLayerNormalization", "BiasGelu"} <= operators(fused)
    declared = {port.name: port.type.tensor_type.elem_type for port in onnx.load(fused).graph.input}
    assert_told_apart(
        fused,
        {name: inputs[name].astype(onnx.helper.tensor_dtype_to_np_dtype(kind)) for name, kind in declared.items()},
    )


@pytest.mark.parametrize(("model", "written"), [(encoder, {"FusedMatMul"}), (classifier, {"FusedConv", "FusedGemm"})])
def test_a_file_that_a_session_saved_and_its_original_both_judge_its_output(tmp_path, model, written):
    file, inputs = model(tmp_path)
    saved = optimised(file)
    assert written <= operators(saved)
    assert_told_apart(saved, inputs)
    assert verdict(file, inputs, lambda *_: run_as_written(saved, inputs))[0] == "passed"


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.batches = iter([inputs])

    def get_next(self):
        return next(self.batches, None)


@pytest.mark.parametrize(
    ("form", "weights", "written"),
    [
        ("QOperator", "QInt8", {"QLinearConv", "QLinearAdd", "QLinearMul", "QGemm", "QLinearMatMul"}),
        ("QDQ", "QInt4", {"QuantizeLinear", "DequantizeLinear"}),
    ],
)
def test_the_static_quantiser(tmp_path, form, weights, written):
    file, inputs = classifier(tmp_path)
    quantised = tmp_path / "quantised.onnx"
    quantization.quantize_static(
        file,
        quantised,
        Calibration(inputs),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType[weights],
        # A CPU without VNNI saturates sums of two products of 8 bits.
        reduce_range=weights == "QInt8",
        extra_options={"UseQDQContribOps": True},
    )
    assert written <= operators(quantised)
    assert_told_apart(quantised, inputs, by=0.05)


def test_the_dynamic_quantiser_and_then_the_optimiser(tmp_path):
    g = Graph(opset=17)
    x, other = g.input(g.normal(TOKENS, WIDTH)), g.input(g.normal(TOKENS, WIDTH))
    products = [g.node("MatMul", each, g.weights(WIDTH, WIDTH)) for each in (x, x, other)]
    quantised = tmp_path / "quantised.onnx"
    quantization.quantize_dynamic(
        g.save(tmp_path / "plain.onnx", [g.node("Sum", *products)]), quantised, reduce_range=True
    )
    saved = optimised(quantised)
    assert {"DynamicQuantizeMatMul", "MatMulIntegerToFloat"} <= operators(saved)
    assert_told_apart(saved, g.inputs)


@pytest.mark.parametrize(("level", "by"), [("0", 1e-3), ("4", 0.05)])
def test_weights_of_4_bits_that_the_optimiser_packed(tmp_path, level, by):
    g = Graph()
    codes = TensorProto(data_type=TensorProto.INT4, dims=(96, 24), raw_data=g.random.bytes(96 * 12))
    weights = g.node("DequantizeLinear", codes, g.normal(3, 24, scale=0.05), axis=0, block_size=32)
    file = g.save(tmp_path / "blocked.onnx", [g.node("MatMul", g.input(g.normal(TOKENS, 96)), weights)])
    saved = optimised(file, qdq_matmulnbits_accuracy_level=level)
    assert operators(saved) == {"MatMulNBits"}
    assert_told_apart(saved, g.inputs, by)


def test_a_step_of_a_language_model_with_its_weights_beside_it(tmp_path):
    """In the operators of the builder for language models, with the lengths taken from the mask."""
    g, earlier = Graph(), 5

    def dense(x, columns):
        codes, scales = g.random.integers(0, 256, (columns, 2, 16), np.uint8), g.normal(columns * 2, scale=0.03)
        return g.node(f"{RUNTIME}.MatMulNBits", x, codes, scales, K=WIDTH, N=columns, block_size=32)

    table = TensorProto(data_type=TensorProto.INT4, dims=(50, WIDTH), raw_data=g.random.bytes(25 * WIDTH))
    x = g.node(f"{RUNTIME}.GatherBlockQuantized", table, g.input(np.int64([[7], [31]])), g.normal(50, 2), block_size=32)
    mask = g.input(np.ones((2, earlier + 1), np.int64))
    last = g.node("Cast", g.node("Sub", g.node("ReduceSum", mask, np.int64([1])), np.int64([1])), to=TensorProto.INT32)
    total = g.node("Cast", g.node("Gather", g.node("Shape", mask), np.int64(1)), to=TensorProto.INT32)
    past = [g.input(each) for each in g.normal(2, 2, 2, earlier, 16)]
    turns = (np.arange(16)[:, None] * 100.0 ** (-np.arange(8) / 8)).astype(F)
    packed = dense(g.node("SimplifiedLayerNormalization", x, g.normal(WIDTH)), 2 * WIDTH)
    mixed, *present = g.several(
        f"{RUNTIME}.GroupQueryAttention",
        [packed, None, None, *past, last, total, np.cos(turns), np.sin(turns)],
        [True] * 3,
        num_heads=HEADS,
        kv_num_heads=2,
        do_rotary=1,
    )
    normed = g.node(f"{RUNTIME}.SkipSimplifiedLayerNormalization", x, dense(mixed, WIDTH), g.normal(WIDTH))
    file = g.save(tmp_path / "decoder.onnx", [dense(normed, 48), *present])
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="weights")
    assert_told_apart(file, g.inputs)


def test_a_deep_quantised_model_is_decided(tmp_path):
    g = Graph(opset=17)
    x = g.input(g.normal(32, 512))
    for _ in range(16):
        gate = g.node("Tanh", g.node("MatMul", x, g.weights(512, 512)))
        x = g.node(
            "Add", x, g.node("MatMul", g.node("Softmax", g.node("Gemm", gate, gate, transB=1, alpha=0.01)), gate)
        )
    quantised = tmp_path / "quantised.onnx"
    quantization.quantize_dynamic(g.save(tmp_path / "plain.onnx", [x]), quantised, reduce_range=True)
    word, message = verdict(quantised, g.inputs)
    assert (word, "codes count as noise" in message) == ("passed", True), message
    assert verdict(quantised, g.inputs, spoiled(0, 0.2))[0] == "failed"


def test_an_empty_cache_is_an_input(tmp_path):
    g = Graph()
    joined = g.node("Concat", g.input(np.zeros((0, WIDTH), F)), g.input(g.normal(TOKENS, WIDTH)), axis=0)
    assert_told_apart(g.save(tmp_path / "first.onnx", [g.node("Tanh", joined)]), g.inputs)
