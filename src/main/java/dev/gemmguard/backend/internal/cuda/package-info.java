/** cuBLAS through JCuda. Users reach it by name. */
@NullMarked
package dev.gemmguard.backend.internal.cuda;

import org.jspecify.annotations.NullMarked;
