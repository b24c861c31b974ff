/** Names the cause of a failure. */
@NullMarked
package dev.gemmguard.accuracy.internal.diagnosis;

import org.jspecify.annotations.NullMarked;
