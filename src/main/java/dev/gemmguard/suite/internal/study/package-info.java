/** Whole algorithms under several modes. Not for users. */
@NullMarked
package dev.gemmguard.suite.internal.study;

import org.jspecify.annotations.NullMarked;
