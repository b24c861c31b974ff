/** What every operation has in common. Each kind of operation has a package below. Not for users. */
@NullMarked
package dev.gemmguard.operation.internal;

import org.jspecify.annotations.NullMarked;
