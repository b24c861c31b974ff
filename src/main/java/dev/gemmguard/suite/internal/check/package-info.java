/** Each instrument's findings as entries. Every front judges a case through {@link AccuracyCheck}. */
@NullMarked
package dev.gemmguard.suite.internal.check;

import org.jspecify.annotations.NullMarked;
