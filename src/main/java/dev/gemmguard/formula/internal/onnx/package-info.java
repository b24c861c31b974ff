/**
 * Formulas that are stated in ONNX's operators: model files, and functions traced in Python.
 *
 * <p>What is not understood is refused by name: an operator, an attribute, an optional input or a word. Examples are
 * {@code Col2Im}, {@code MaxUnpool}, {@code DynamicQuantizeLSTM} and a recurrent layer's {@code clip}. Below 8 bits,
 * only quantised integer codes are read.
 *
 * <p>{@code softmax_precision}, {@code precision} and {@code stash_type} allow the roundings of the type that they
 * name. A norm's {@code stash_type} is float32 unless the node says otherwise, even in a float64 model. The {@code
 * local_window_size} of {@code GroupQueryAttention} counts the query's own token, as in ONNX Runtime 1.24.
 */
@NullMarked
package dev.gemmguard.formula.internal.onnx;

import org.jspecify.annotations.NullMarked;
