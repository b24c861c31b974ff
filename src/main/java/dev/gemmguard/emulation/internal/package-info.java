/** Bit-exact tensor-core arithmetic. Users reach it through the emulated back ends. */
@NullMarked
package dev.gemmguard.emulation.internal;

import org.jspecify.annotations.NullMarked;
