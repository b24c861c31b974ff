/** The probe's experiments and their reading. Not for users. */
@NullMarked
package dev.gemmguard.probe.internal;

import org.jspecify.annotations.NullMarked;
