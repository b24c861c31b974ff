/** Whole products as real cards compute them, bit for bit. */
@NullMarked
package dev.gemmguard.emulation;

import org.jspecify.annotations.NullMarked;
