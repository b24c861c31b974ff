/** References, budgets and the judging of results. Not for users. */
@NullMarked
package dev.gemmguard.accuracy.internal;

import org.jspecify.annotations.NullMarked;
