/** Operations whose reference a user supplies. */
@NullMarked
package dev.gemmguard.operation.internal.custom;

import org.jspecify.annotations.NullMarked;
