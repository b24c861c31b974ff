/** Any Java code, given as a lambda. */
@NullMarked
package dev.gemmguard.code;

import org.jspecify.annotations.NullMarked;
