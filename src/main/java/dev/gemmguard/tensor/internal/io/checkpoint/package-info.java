/** Safetensors and GGUF, with the conventions of quantised layers. */
@NullMarked
package dev.gemmguard.tensor.internal.io.checkpoint;

import org.jspecify.annotations.NullMarked;
