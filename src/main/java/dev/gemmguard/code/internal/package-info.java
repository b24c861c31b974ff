/** Runs a lambda on fresh copies of what it captured: as it is, or with its roundings drawn at random. */
@NullMarked
package dev.gemmguard.code.internal;

import org.jspecify.annotations.NullMarked;
