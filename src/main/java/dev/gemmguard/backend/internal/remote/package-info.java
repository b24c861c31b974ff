/** Subjects in another process, which speak the protocol of docs/backends.md. */
@NullMarked
package dev.gemmguard.backend.internal.remote;

import org.jspecify.annotations.NullMarked;
