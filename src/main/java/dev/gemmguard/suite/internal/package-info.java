/** The checks behind both fronts. Not for users. */
@NullMarked
package dev.gemmguard.suite.internal;

import org.jspecify.annotations.NullMarked;
