/** JUnit extensions that must be public for JUnit's sake. Not for users. */
@NullMarked
package dev.gemmguard.junit.internal;

import org.jspecify.annotations.NullMarked;
