/** The JUnit front: a parameterized test, matchers and ready-made dynamic tests. */
@NullMarked
package dev.gemmguard.junit;

import org.jspecify.annotations.NullMarked;
