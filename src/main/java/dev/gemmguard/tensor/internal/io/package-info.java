/**
 * Files of values. Not for users.
 *
 * <p>A header that claims more than its file holds is refused before anything is allocated. Reading a pickle runs and
 * loads nothing that it names.
 */
@NullMarked
package dev.gemmguard.tensor.internal.io;

import org.jspecify.annotations.NullMarked;
