/** What honest arithmetic costs at each step, and what an operation must supply. It knows no results. */
@NullMarked
package dev.gemmguard.accuracy.internal.model;

import org.jspecify.annotations.NullMarked;
