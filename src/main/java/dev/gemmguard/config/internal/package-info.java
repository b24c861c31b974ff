/** Settings and tolerance profiles. Not for users. */
@NullMarked
package dev.gemmguard.config.internal;

import org.jspecify.annotations.NullMarked;
