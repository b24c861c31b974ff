/** Plain Java as an operation. */
@NullMarked
package dev.gemmguard.operation.internal.code;

import org.jspecify.annotations.NullMarked;
