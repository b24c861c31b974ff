/**
 * Subjects in another process, which speak the protocol of docs/backends.md.
 *
 * <p>No port is opened. A subject lasts as long as the JVM, unless it fails.
 */
@NullMarked
package dev.gemmguard.backend.internal.remote;

import org.jspecify.annotations.NullMarked;
