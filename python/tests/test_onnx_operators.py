"""Single operators of deployed ONNX files, against ONNX Runtime's own results."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_graphs import RUNTIME, Graph, assert_told_apart, run_as_written, verdict

import gemmguard

F = np.float32
CASES = {}


def case(*variants):
    """Each variant is the arguments of a function that adds nodes to a graph, and returns its outputs."""

    def register(build):
        for variant in variants or [{}]:
            words = ",".join(f"{name}={getattr(value, '__name__', value)}" for name, value in variant.items())
            CASES[f"{build.__name__}({words})"] = build, variant
        return build

    return register


def own(graph, operator, *inputs, outputs=(True,), **attributes):
    return graph.several(f"{RUNTIME}.{operator}", inputs, outputs, **attributes)


def codes(graph, *sizes, dtype=np.uint8):
    limits = np.iinfo(dtype)
    return graph.random.integers(limits.min, limits.max, sizes, dtype, endpoint=True)


def small_weights(graph, *sizes):
    """Of 7 bits, because a CPU without VNNI saturates sums of two products of 8."""
    return graph.random.integers(-63, 64, sizes, np.int8)


def scales(graph, *sizes, around=0.01):
    return graph.random.uniform(around / 2, around * 2, sizes).astype(F)


def nibbles(graph, kind, *sizes):
    packed = codes(graph, (int(np.prod(sizes)) + 1) // 2)
    return TensorProto(data_type=kind, dims=sizes, raw_data=packed.tobytes())


@case(
    {"operator": "Gelu"}, {"operator": "FastGelu"}, {"operator": "QuickGelu"}, {"operator": "QuickGelu", "alpha": 1.0}
)
def gelu(g, operator, **attributes):
    return own(g, operator, g.input(g.normal(8, 64)), **attributes)


@case({"operator": "BiasGelu"}, {"operator": "FastGelu"})
def biased_gelu(g, operator):
    return own(g, operator, g.input(g.normal(8, 64)), g.normal(64))


@case({"alpha": 0.3, "transB": 1}, {"transA": 1}, {"transBatchA": 1}, {"transBatchA": 1, "transBatchB": 1, "transB": 1})
def fused_matmul(g, **attributes):
    return own(g, "FusedMatMul", g.input(g.normal(6, 6, 6, 6)), g.input(g.normal(6, 6, 6, 6)), **attributes)


@case(
    {"activation": "Relu"},
    {"activation": "LeakyRelu", "activation_alpha": 0.2},
    {"activation": "HardSigmoid", "activation_alpha": 0.3, "activation_beta": 0.4},
    {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.1},
)
def fused_gemm(g, **attributes):
    inputs = g.input(g.normal(8, 32)), g.weights(32, 24).T, g.normal(24)
    return own(g, "FusedGemm", *inputs, transB=1, alpha=0.7, beta=1.5, **attributes)


@case(
    {"activation": "Tanh"},
    {"activation": "Relu", "residual": True},
    {"activation": "Clip", "activation_params": [0.0, 1.5]},
    {"activation": "LeakyRelu", "activation_params": [0.2]},
    {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
)
def fused_conv(g, residual=False, **attributes):
    inputs = g.input(g.normal(1, 4, 8, 8)), g.normal(6, 2, 3, 3, scale=0.3), g.normal(6)
    added = [g.input(g.normal(1, 6, 4, 4))] if residual else []
    return own(g, "FusedConv", *inputs, *added, group=2, pads=[1] * 4, strides=[2, 2], **attributes)


@case(
    {"operator": "SkipLayerNormalization", "vectors": 3}, {"operator": "SkipSimplifiedLayerNormalization", "vectors": 2}
)
def skip_norm(g, operator, vectors):
    inputs = g.input(g.normal(2, 8, 64)), g.input(g.normal(1, 8, 64)), *g.normal(vectors, 64)
    return own(g, operator, *inputs, outputs=(True, False, False, True), epsilon=1e-3)


@case()
def simplified_norm(g):
    return [g.node("SimplifiedLayerNormalization", g.input(g.normal(2, 8, 64)), g.normal(64), epsilon=1e-3)]


def places(graph, bound, *sizes, dtype=np.int32):
    return graph.input(graph.random.integers(0, bound, sizes, dtype))


PADDING = np.int32([[1] * 6, [1] * 4 + [0] * 2])


@case({"positions": False}, {"positions": True})
def embedding(g, positions):
    tables = g.normal(20, 32), g.normal(10, 32), g.normal(2, 32), *g.normal(2, 32)
    last = g.input(PADDING), places(g, 10, 2, 6) if positions else None
    return own(
        g, "EmbedLayerNormalization", places(g, 20, 2, 6), places(g, 2, 2, 6), *tables, *last, outputs=[True] * 3
    )


@case()
def quantised_embedding(g):
    tables = codes(g, 20, 32), codes(g, 10, 32), codes(g, 2, 32), *codes(g, 2, 32)
    inputs = places(g, 20, 2, 6), places(g, 2, 2, 6), *tables, g.input(PADDING), *scales(g, 5), *codes(g, 5)
    return own(g, "QEmbedLayerNormalization", *inputs, outputs=[True] * 2)


MASKS = {
    "none": None,
    "ends": np.int32([6, 4]),
    "ends and starts": np.int32([6, 5, 1, 2]),
    "keys": PADDING,
    "leading": np.ascontiguousarray(PADDING[:, ::-1]),
    "pairs": np.int32([np.tri(6), np.tri(6).T]),
}


def mask_input(graph, mask):
    return None if MASKS[mask] is None else graph.input(MASKS[mask])


@case(
    *({"mask": mask} for mask in MASKS),
    {"mask": "keys", "unidirectional": 1, "scale": 0.2},
    {"mask": "keys", "mask_filter_value": -2.0},
    {"mask": "leading", "unidirectional": 1, "mask_filter_value": float(np.finfo(F).min)},
    {"mask": "ends", "qkv_hidden_sizes": [24, 24, 48]},
)
def attention(g, mask, **attributes):
    inputs = g.input(g.normal(2, 6, 32)), g.weights(32, 96), g.normal(96), mask_input(g, mask), None
    return own(g, "Attention", *inputs, g.input(g.normal(1, 4, 6, 6)), num_heads=4, **attributes)


@case()
def attention_with_past(g):
    inputs = g.input(g.normal(2, 2, 32)), g.weights(32, 96), g.normal(96), g.input(PADDING)
    return own(
        g, "Attention", *inputs, g.input(g.normal(2, 2, 4, 4, 8)), outputs=[True] * 2, num_heads=4, unidirectional=1
    )


@case()
def quantised_attention(g):
    inputs = g.input(codes(g, 2, 6, 32)), small_weights(g, 32, 96), g.normal(96), F(0.02), scales(g, 96, around=0.003)
    return own(g, "QAttention", *inputs, g.input(PADDING), np.uint8(120), np.zeros(96, np.int8), num_heads=4)


@case({"mask": "none"}, {"mask": "ends"}, {"mask": "keys", "unidirectional": 1}, {"mask": "pairs", "scale": 0.2})
def multi_head(g, mask, **attributes):
    inputs = *(g.input(g.normal(2, 6, width)) for width in (32, 32, 16)), g.normal(80), mask_input(g, mask)
    return own(g, "MultiHeadAttention", *inputs, g.input(g.normal(2, 1, 6, 6)), num_heads=4, **attributes)


@case({"tokens": 1}, {"tokens": 3})
def multi_head_with_past(g, tokens):
    new, past = (
        (g.input(each) for each in g.normal(3, 2, tokens, 32)),
        (g.input(each) for each in g.normal(2, 2, 4, 5, 8)),
    )
    inputs = *new, g.normal(96), None, None, *past
    return own(g, "MultiHeadAttention", *inputs, outputs=[True] * 3, num_heads=4, unidirectional=1)


@case()
def multi_head_across(g):
    cached = (g.input(each) for each in g.normal(2, 2, 4, 5, 8))
    return own(g, "MultiHeadAttention", g.input(g.normal(2, 3, 32)), *cached, g.normal(96), num_heads=4)


def angles(pairs):
    turns = np.arange(32)[:, None] * 100.0 ** (-np.arange(pairs) / pairs)
    return np.cos(turns).astype(F), np.sin(turns).astype(F)


@case(
    {"tokens": 6, "earlier": [0, 0], "buffer": 0},
    {"tokens": 6, "earlier": [0, 0], "buffer": 9, "packed": True, "do_rotary": 1},
    {"tokens": 1, "earlier": [7, 3], "buffer": 7, "do_rotary": 1, "rotary_interleaved": 1},
    {"tokens": 3, "earlier": [4], "buffer": 4, "do_rotary": 1, "pairs": 8, "local_window_size": 3},
    {"tokens": 3, "earlier": [4], "buffer": 12, "do_rotary": 1, "positions": True, "softcap": 2.0, "bias": True},
    {"tokens": 6, "earlier": [0, 0], "buffer": 0, "do_rotary": 1, "positions": True, "smooth_softmax": 1},
    {"tokens": 6, "earlier": [0, 0], "buffer": 0, "sinks": True, "scale": 0.1},
)
def grouped(g, tokens, earlier, buffer, packed=False, pairs=16, positions=False, bias=False, sinks=False, **attributes):
    batch, total = len(earlier), max(earlier) + tokens
    new = [g.input(g.normal(batch, tokens, heads * 32)) for heads in ((8,) if packed else (4, 2, 2))]
    inputs = [
        *([*new, None, None] if packed else new),
        *(g.input(each) if buffer else None for each in g.normal(2, batch, 2, buffer, 32)),
        g.input(np.int32(earlier) + np.int32(tokens - 1)),
        g.input(np.array(total, np.int32)),
        *angles(pairs),
        places(g, 20, batch, tokens, dtype=np.int64) if positions else None,
        g.input(g.normal(batch, 1, tokens, total)) if bias else None,
        g.normal(4) if sinks else None,
    ]
    return own(g, "GroupQueryAttention", *inputs, outputs=[True] * 3, num_heads=4, kv_num_heads=2, **attributes)


@case(
    {"sizes": (2, 6, 32), "first": False},
    {"sizes": (2, 2, 6, 16), "first": True, "interleaved": 1},
    {"sizes": (2, 6, 64), "first": False, "num_heads": 2, "rotary_embedding_dim": 16},
)
def rotary(g, sizes, first, **attributes):
    positions = g.input(np.int64([5])) if first else places(g, 32, 2, 6, dtype=np.int64)
    return own(g, "RotaryEmbedding", g.input(g.normal(*sizes)), positions, *angles(8), **attributes)


@case(
    {"bits": 4, "zeros": None},
    {"bits": 4, "zeros": "packed", "k": 80},
    {"bits": 4, "zeros": "real"},
    {"bits": 4, "zeros": "packed", "accuracy_level": 1},
    {"bits": 2, "zeros": None},
)
def few_bits(g, bits, zeros, k=96, **attributes):
    zero_points = {None: None, "packed": codes(g, 24, -(-3 * bits // 8)), "real": g.normal(24, 3) + 8}[zeros]
    inputs = g.input(g.normal(2, 5, k)), codes(g, 24, 3, 4 * bits), scales(g, 24, 3), zero_points, None, g.normal(24)
    return own(g, "MatMulNBits", *inputs, K=k, N=24, bits=bits, block_size=32, **attributes)


@case(
    {"kind": TensorProto.INT4, "zeros": False},
    {"kind": TensorProto.UINT4, "zeros": False},
    {"kind": TensorProto.UINT4, "zeros": True},
)
def gathered_nibbles(g, kind, zeros):
    inputs = nibbles(g, kind, 20, 40), places(g, 20, 2, 6), scales(g, 20, 3), nibbles(g, kind, 20, 3) if zeros else None
    return own(g, "GatherBlockQuantized", *inputs, block_size=16)


@case({"bits": 4, "zeros": False}, {"bits": 4, "zeros": True}, {"bits": 8, "zeros": False})
def gathered_bytes(g, bits, zeros):
    inputs = codes(g, 20, 8 * bits), places(g, 20, 2, 6), scales(g, 20, 4), codes(g, 20, bits // 2) if zeros else None
    return own(g, "GatherBlockQuantized", *inputs, block_size=16, bits=bits)


@case({"kind": TensorProto.INT4}, {"kind": TensorProto.UINT4})
def blocked_nibbles(g, kind):
    weights = g.node(
        "DequantizeLinear", nibbles(g, kind, 41, 9), scales(g, 3, 9), nibbles(g, kind, 3, 9), axis=0, block_size=16
    )
    return [g.node("MatMul", g.input(g.normal(16, 41)), weights)]


@case({"kind": TensorProto.INT4, "domain": ""}, {"kind": TensorProto.UINT4, "domain": f"{RUNTIME}."})
def through_nibbles(g, kind, domain):
    step, zero = scales(g, 15, around=0.3), nibbles(g, kind, 15)
    narrow = g.node(f"{domain}QuantizeLinear", g.input(g.normal(16, 15, scale=3)), step, zero, axis=1)
    return [g.node(f"{domain}DequantizeLinear", narrow, step, zero.name, axis=1)]


def coded(graph, *sizes, dtype=np.uint8, scale=0.021):
    """An input of codes, with its scale and its zero point."""
    return graph.input(codes(graph, *sizes, dtype=dtype)), F(scale), dtype(117 if dtype is np.uint8 else -5)


@case({"columns": ()}, {"columns": (24,)})
def linear_matmul(g, columns):
    weights = small_weights(g, 32, 24), scales(g, *columns), np.zeros(columns, np.int8)
    return [g.node("QLinearMatMul", *coded(g, 2, 8, 32), *weights, F(0.11), np.uint8(131))]


@case({"operator": "QLinearConv"}, {"operator": f"{RUNTIME}.QLinearConv", "channels_last": 1})
def linear_conv(g, operator, **attributes):
    weights = small_weights(g, 6, 4, 3, 3), scales(g, 6), np.zeros(6, np.int8)
    bias = g.random.integers(-5000, 5000, 6, np.int32)
    inputs = *coded(g, 2, 8, 8, 8), *weights, F(0.11), np.uint8(131), bias
    return [g.node(operator, *inputs, group=2, pads=[1, 0, 1, 2], strides=[1, 2], **attributes)]


@case({"is_real": False}, {"is_real": True})
def quantised_gemm(g, is_real):
    weights = small_weights(g, 24, 32), scales(g, 24), np.zeros(24, np.int8)
    bias, result = g.random.integers(-5000, 5000, 24, np.int32), () if is_real else (F(0.11), np.uint8(131))
    return own(g, "QGemm", *coded(g, 32, 8), *weights, bias, *result, transA=1, transB=1, alpha=0.7)


@case()
def integer_to_float(g):
    inputs = g.input(codes(g, 8, 32)), codes(g, 32, 24), F(0.02), scales(g, 24), np.uint8(117), codes(g, 24)
    return own(g, "MatMulIntegerToFloat", *inputs, g.normal(24))


@case()
def dynamic_matmul(g):
    inputs = g.input(g.normal(8, 32)), codes(g, 32, 24), scales(g, 24), codes(g, 24), g.normal(24)
    return own(g, "DynamicQuantizeMatMul", *inputs)


@case(*({"operator": name, "dtype": dtype} for name in ("QLinearAdd", "QLinearMul") for dtype in (np.uint8, np.int8)))
def linear_pair(g, operator, dtype):
    inputs = *coded(g, 8, 64, dtype=dtype), *coded(g, 64, dtype=dtype, scale=0.0137)
    return own(g, operator, *inputs, F(0.0331), dtype(101))


@case(
    {"operator": "QLinearSigmoid", "step": 1 / 256},
    {"operator": "QLinearLeakyRelu", "alpha": 0.23},
    {"operator": "QLinearSoftmax", "step": 1 / 256, "opset": 13, "axis": 1},
    {"operator": "QLinearSoftmax", "step": 1 / 256, "opset": 11, "axis": 3},
    {"operator": "QLinearGlobalAveragePool"},
    {"operator": "QLinearGlobalAveragePool", "channels_last": 1},
    {"operator": "QLinearAveragePool", "kernel_shape": [3, 3], "pads": [1] * 4, "strides": [2, 2]},
    {"operator": "QLinearAveragePool", "kernel_shape": [2, 3], "channels_last": 1},
)
def linear_single(g, operator, step=0.0173, **attributes):
    return own(g, operator, *coded(g, 4, 8, 6, 7), F(step), np.uint8(0 if step < 0.01 else 99), **attributes)


@case()
def linear_concat(g):
    return own(g, "QLinearConcat", F(0.0173), np.uint8(99), *coded(g, 8, 16), *coded(g, 8, 24, scale=0.0137), axis=1)


@case()
def linear_where(g):
    inputs = g.input(g.normal(8, 16) > 0), *coded(g, 8, 16), *coded(g, 8, 16, scale=0.0137)
    return own(g, "QLinearWhere", *inputs, F(0.0173), np.uint8(99))


@case()
def pool_with_channels_last(g):
    return own(g, "NhwcMaxPool", g.input(codes(g, 2, 7, 6, 8)), kernel_shape=[3, 2], pads=[1, 0, 1, 1], strides=[2, 2])


@case(
    {"operator": "LSTM"},
    {"operator": "LSTM", "direction": "bidirectional", "whole": True},
    {"operator": "LSTM", "direction": "reverse", "activations": ["Sigmoid", "Softsign", "Relu"]},
    {"operator": "GRU"},
    {"operator": "GRU", "direction": "bidirectional", "whole": True, "linear_before_reset": 1},
    {"operator": "RNN", "direction": "bidirectional", "whole": True, "activations": ["Tanh", "Relu"]},
)
def recurrent(g, operator, whole=False, **attributes):
    gates, states = {"LSTM": (4, 2), "GRU": (3, 1), "RNN": (1, 1)}[operator]
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    inputs = [g.input(g.normal(7, 3, 12)), *(g.normal(ways, gates * 16, width, scale=0.25) for width in (12, 16))]
    inputs.append(g.normal(ways, gates * 32, scale=0.25))
    if whole:
        inputs += [g.input(np.int32([7, 2, 5])), *(g.input(each) for each in g.normal(states, ways, 3, 16))]
        inputs += [g.normal(ways, 48)] if operator == "LSTM" else []
    return g.several(operator, inputs, [True] * (1 + states), hidden_size=16, **attributes)


def function(name, inputs, nodes, **more):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs, ["y"], nodes, opsets, **more)


def referring(node, name, to):
    node.attribute.append(onnx.AttributeProto(name=name, ref_attr_name=to, type=onnx.AttributeProto.FLOAT))
    return node


@case()
def own_functions(g):
    dense = [
        helper.make_node("Gemm", ["x", "w", "bias"], ["h"]),
        referring(helper.make_node("LeakyRelu", ["h"], ["y"]), "alpha", "slope"),
    ]
    block = [
        referring(helper.make_node("Dense", ["x", "w"], ["h"], domain="local"), "slope", "leak"),
        helper.make_node("Add", ["x", "h"], ["y"]),
    ]
    g.functions += [
        function("Dense", ["x", "w", "bias"], dense, attribute_protos=[helper.make_attribute("slope", 0.5)]),
        function("Block", ["x", "w"], block, attributes=["leak"]),
    ]
    first = g.node("local.Dense", g.input(g.normal(8, 32), "h"), g.weights(32, 32), g.normal(32))
    second = g.node("local.Block", first, g.weights(32, 32), leak=0.1)
    return [g.node("Add", "h", g.node("local.Block", second, g.weights(32, 32), leak=0.3))]


def built(folder, build, **variant):
    graph = Graph()
    return graph.save(folder / "model.onnx", build(graph, **variant), infer=False), graph.inputs


@pytest.mark.parametrize("name", CASES)
def test_the_runtime_passes_and_a_spoiled_output_fails(tmp_path, name):
    build, variant = CASES[name]
    assert_told_apart(*built(tmp_path, build, **variant))


@pytest.mark.parametrize("bits", [4, 8])
def test_an_accuracy_level_allows_activations_of_8_bits(tmp_path, bits):
    assert_told_apart(*built(tmp_path, few_bits, bits=bits, zeros="packed", k=80, accuracy_level=4), by=0.05)


def test_activations_of_8_bits_fail_where_no_accuracy_level_allows_them(tmp_path):
    coarse = run_as_written(*built(tmp_path, few_bits, bits=4, zeros=None, accuracy_level=4))
    assert verdict(*built(tmp_path, few_bits, bits=4, zeros=None), lambda *_: coarse)[0] == "failed"


def test_a_softmax_whose_scale_is_cut_to_a_whole_reciprocal_fails(tmp_path):
    """As ONNX Runtime's is. In float32, 1 over 1/255 is just below 255."""
    file, inputs = built(tmp_path, linear_single, operator="QLinearSoftmax", step=1 / 255, opset=13, axis=-1)
    powers = np.exp(inputs["x0"] * float(F(0.021)))
    shares = powers / powers.sum(-1, keepdims=True)
    for steps, word in (255, "passed"), (254, "failed"):
        assert verdict(file, inputs, lambda *_, steps=steps: [np.rint(shares * steps).astype(np.uint8)])[0] == word


def grouped_with_another_input(g):
    outputs = grouped(g, 6, [0], 0)
    g.nodes[-1].input.append(g.input(g.normal(1), "k_scale"))
    return outputs


def ordered_blocks(g):
    outputs = few_bits(g, 4, None)
    g.nodes[-1].input[4] = places(g, 3, 96)
    return outputs


def cast_to_nibbles(g):
    narrow = g.node("CastLike", g.input(g.normal(4)), nibbles(g, TensorProto.INT4, 2))
    return [g.node("Cast", narrow, to=TensorProto.FLOAT)]


def endless(g):
    g.functions.append(function("Again", ["x"], [helper.make_node("Again", ["x"], ["y"], domain="local")]))
    g.nodes.append(helper.make_node("Again", [g.input(g.normal(4))], ["y"], domain="local"))
    return ["y"]


@pytest.mark.parametrize(
    ("build", "variant", "words"),
    [
        (attention, {"mask": "none", "do_rotary": 1}, "'do_rotary' at any value but 0"),
        (gelu, {"operator": "Gelu", "approximate": "tanh"}, "the attribute 'approximate' is not covered"),
        (fused_gemm, {"activation": "ScaledTanh"}, "the activation 'ScaledTanh' is not covered"),
        (recurrent, {"operator": "LSTM", "clip": 1.0}, "the attribute 'clip' is not covered"),
        (recurrent, {"operator": "GRU", "activations": ["Sigmoid", "Affine"]}, "'Affine' is not covered"),
        (grouped, {"tokens": 6, "earlier": [0, -2], "buffer": 0}, "a padded prompt"),
        (grouped_with_another_input, {}, "its input 13, 'k_scale', is not covered"),
        (ordered_blocks, {}, "g_idx is not covered"),
        (cast_to_nibbles, {}, "a cast to 4 bits is not covered"),
        (endless, {}, "the function 'local.Again' calls itself"),
        (gelu, {"operator": "Unheard"}, "give the original model with the optimised run's output"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(tmp_path, build, variant, words):
    with pytest.raises(gemmguard.GemmGuardError, match=words):
        gemmguard.assert_onnx(*built(tmp_path, build, **variant), lambda *_: [np.zeros(1, F)])
