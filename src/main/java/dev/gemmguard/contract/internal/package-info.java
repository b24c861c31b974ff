/** The contract's cases and their running. Not for users. */
@NullMarked
package dev.gemmguard.contract.internal;

import org.jspecify.annotations.NullMarked;
