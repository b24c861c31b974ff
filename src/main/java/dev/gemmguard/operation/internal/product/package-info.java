/**
 * Products and convolutions, with what may follow them.
 *
 * <p>Activations in Q8_1, which llama.cpp uses beside Q4_1 and Q5_1, are covered by {@code +a=q8_0}. A kernel that
 * quantises may send ties either way.
 */
@NullMarked
package dev.gemmguard.operation.internal.product;

import org.jspecify.annotations.NullMarked;
