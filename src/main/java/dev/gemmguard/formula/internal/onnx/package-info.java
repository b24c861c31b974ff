/** Formulas that are stated in ONNX's operators: model files, and functions traced in Python. */
@NullMarked
package dev.gemmguard.formula.internal.onnx;

import org.jspecify.annotations.NullMarked;
