/** Tolerance profiles. Users choose one by name or path. */
@NullMarked
package dev.gemmguard.accuracy.internal.profile;

import org.jspecify.annotations.NullMarked;
