/** NumPy's and PyTorch's files, and the tensors of the Python protocol. */
@NullMarked
package dev.gemmguard.tensor.internal.io.array;

import org.jspecify.annotations.NullMarked;
