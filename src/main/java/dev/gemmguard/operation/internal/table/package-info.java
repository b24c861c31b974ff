/** The operations by name, with their options. Every front reads them from here. */
@NullMarked
package dev.gemmguard.operation.internal.table;

import org.jspecify.annotations.NullMarked;
