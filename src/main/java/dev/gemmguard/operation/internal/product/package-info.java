/** Products and convolutions, with what may follow them. */
@NullMarked
package dev.gemmguard.operation.internal.product;

import org.jspecify.annotations.NullMarked;
