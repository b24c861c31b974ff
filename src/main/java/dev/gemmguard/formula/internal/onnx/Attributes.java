package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.util.HashSet;
import java.util.Set;

/** The attributes that each operator's formula accounts for. Any other might change the result, so it is refused. */
final class Attributes {
    private static final Set<String> UNDERSTOOD = pairs("""
            ArgMax ArgMin: axis keepdims select_last_index
            Attention: is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision
            AveragePool: auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides
            BatchNormalization: epsilon momentum training_mode
            Cast: round_mode saturate to
            CastLike: round_mode saturate
            CausalConvWithState: activation
            Celu Elu LeakyRelu Swish ThresholdedRelu: alpha
            CenterCropPad MeanVarianceNormalization Squeeze Unsqueeze: axes
            Compress Concat Flatten Gather GatherElements: axis
            Hardmax LogSoftmax OneHot Softmax: axis
            Constant: value value_float value_floats value_int value_ints
            ConstantOfShape: value
            Conv ConvInteger QLinearConv: auto_pad dilations group kernel_shape pads strides
            ConvTranspose: auto_pad dilations group kernel_shape output_padding output_shape pads strides
            CumSum: exclusive reverse
            DepthToSpace: blocksize mode
            DequantizeLinear: axis block_size output_dtype
            Dropout: ratio seed
            Einsum: equation
            EyeLike: dtype k
            GRU: activations direction hidden_size layout linear_before_reset
            GatherND: batch_dims
            Gelu: approximate
            Gemm: alpha beta transA transB
            GroupNormalization: epsilon num_groups stash_type
            HardSigmoid: alpha beta
            If: else_branch then_branch
            InstanceNormalization: epsilon
            IsInf: detect_negative detect_positive
            LRN: alpha beta bias size
            LSTM: activations direction hidden_size input_forget layout
            LayerNormalization RMSNormalization SimplifiedLayerNormalization: axis epsilon stash_type
            LinearAttention: chunk_size kv_num_heads q_num_heads scale update_rule
            LpNormalization: axis p
            LpPool: auto_pad ceil_mode dilations kernel_shape p pads strides
            MaxPool: auto_pad ceil_mode dilations kernel_shape pads storage_order strides
            Mod: fmod
            NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss: ignore_index reduction
            Pad: mode
            QuantizeLinear: axis block_size output_dtype precision saturate
            RNN: activations direction hidden_size layout
            ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax: axes keepdims noop_with_empty_axes
            ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare: axes keepdims noop_with_empty_axes
            Reshape: allowzero
            Resize: antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value keep_aspect_ratio_policy mode nearest_mode
            RotaryEmbedding: interleaved num_heads rotary_embedding_dim
            ScatterElements: axis reduction
            ScatterND: reduction
            Selu: alpha gamma
            Shape: end start
            Shrink: bias lambd
            SpaceToDepth: blocksize
            Split: axis num_outputs split
            TensorScatter: axis mode
            TopK: axis largest sorted
            Transpose: perm
            Trilu: upper
            """);

    /** The same of ONNX Runtime's own operators. */
    private static final Set<String> OF_RUNTIME = pairs("""
            Attention QAttention: do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional
            Attention: qkv_hidden_sizes rotary_embedding_dim
            DequantizeLinear QuantizeLinear: axis block_size
            EmbedLayerNormalization: epsilon mask_index_type
            FusedConv QLinearConv: auto_pad dilations group kernel_shape pads strides
            FusedConv: activation activation_params
            FusedGemm: activation activation_alpha activation_beta activation_gamma alpha beta transA transB
            FusedMatMul: alpha transA transB transBatchA transBatchB
            GatherBlockQuantized: bits block_size gather_axis quantize_axis
            GroupQueryAttention: do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved
            GroupQueryAttention: scale smooth_softmax softcap
            MatMulNBits: K N accuracy_level bits block_size
            MultiHeadAttention: mask_filter_value num_heads scale unidirectional
            NhwcMaxPool: auto_pad ceil_mode dilations kernel_shape pads strides
            QEmbedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization: epsilon
            QGemm: alpha transA transB
            QLinearAveragePool: auto_pad ceil_mode count_include_pad kernel_shape pads strides
            QLinearAveragePool QLinearConv QLinearGlobalAveragePool: channels_last
            QLinearConcat: axis
            QLinearLeakyRelu QuickGelu: alpha
            QLinearSoftmax: axis opset
            RotaryEmbedding: interleaved is_packed_batching num_heads rotary_embedding_dim scale
            """);

    /** The words that an attribute may hold. Any other would silently be read as one of these. */
    private static final Set<String> WORDS = pairs("""
            AveragePool.auto_pad LpPool.auto_pad MaxPool.auto_pad: NOTSET SAME_LOWER SAME_UPPER VALID
            Conv.auto_pad ConvInteger.auto_pad ConvTranspose.auto_pad: NOTSET SAME_LOWER SAME_UPPER VALID
            FusedConv.auto_pad NhwcMaxPool.auto_pad: NOTSET SAME_LOWER SAME_UPPER VALID
            QLinearAveragePool.auto_pad QLinearConv.auto_pad: NOTSET SAME_LOWER SAME_UPPER VALID
            Cast.round_mode CastLike.round_mode: down nearest up
            CausalConvWithState.activation: none silu swish
            DepthToSpace.mode: CRD DCR
            FusedConv.activation: Clip HardSigmoid LeakyRelu Relu Sigmoid Tanh
            FusedGemm.activation: Elu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu
            GRU.direction LSTM.direction RNN.direction: bidirectional forward reverse
            Gelu.approximate: none tanh
            LinearAttention.update_rule: delta gated gated_delta linear
            NegativeLogLikelihoodLoss.reduction SoftmaxCrossEntropyLoss.reduction: mean none sum
            Pad.mode: constant edge reflect wrap
            Resize.keep_aspect_ratio_policy: not_larger not_smaller stretch
            Resize.mode: cubic linear nearest
            Resize.nearest_mode: ceil floor round_prefer_ceil round_prefer_floor
            ScatterElements.reduction ScatterND.reduction: add max min mul none
            TensorScatter.mode: circular linear
            """);

    /** Texts that their operators parse, and refuse themselves. */
    private static final Set<String> PARSED = Set.of("activations", "equation", "coordinate_transformation_mode");

    private Attributes() {}

    private static Set<String> pairs(String table) {
        Set<String> pairs = new HashSet<>();
        table.lines().map(line -> line.split(": ", 2)).forEach(row -> {
            for (String operator : row[0].split(" ", -1)) {
                for (String attribute : row[1].split(" ", -1)) {
                    pairs.add(operator + " " + attribute);
                }
            }
        });
        return pairs;
    }

    /** A traced function's attributes are this project's own, and need no check. A model's function has read its own. */
    static void requireUnderstood(Program.Instruction instruction) {
        if (instruction.isTraced() || ModelFunctions.body(instruction).isPresent()) {
            return;
        }
        boolean isOfRuntime = Operators.isOfRuntime(instruction);
        String operator = instruction.operator().substring(isOfRuntime ? Operators.RUNTIME.length() : 0);
        for (String name : instruction.attributes().keySet()) {
            if (!(isOfRuntime ? OF_RUNTIME : UNDERSTOOD).contains(operator + " " + name)
                    && !name.equals(FourBitValues.MARK)) {
                throw new GemmGuardException("the attribute " + Text.quote(name) + " is not covered");
            }
            if (instruction.attributes().get(name) instanceof String word
                    && !PARSED.contains(name)
                    && !WORDS.contains(operator + "." + name + " " + word)) {
                throw new GemmGuardException("the " + name + " " + Text.quote(word) + " is not covered");
            }
        }
    }
}
