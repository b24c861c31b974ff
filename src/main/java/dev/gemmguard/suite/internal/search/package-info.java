/** Looks for an input that breaks a kernel: edges, a formula's thresholds, a sweep, and a search from the worst case. */
@NullMarked
package dev.gemmguard.suite.internal.search;

import org.jspecify.annotations.NullMarked;
