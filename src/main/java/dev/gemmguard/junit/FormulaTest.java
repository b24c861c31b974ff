package dev.gemmguard.junit;

import dev.gemmguard.junit.internal.EndOfTest;
import dev.gemmguard.junit.internal.QuietFailures;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ArgumentsSource;

/**
 * Runs a test once for each mode, kind of data and length, passing it a {@link FormulaCase}. The budget is derived from the
 * formula that the test states.
 *
 * <pre>{@code
 * @FormulaTest
 * void unitRows(FormulaCase test) {
 *     Term x = test.matrix("x");
 *     test.floats(x.div(x.square().sum().sqrt())).eachRow(MyVectors::normalised).assertPassed();
 * }
 * }</pre>
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
@ParameterizedTest(name = "{0}")
@ArgumentsSource(GemmCaseProvider.class)
@ExtendWith({EndOfTest.class, QuietFailures.class, StandardCaseInterceptor.class})
public @interface FormulaTest {
    /** The lengths of a row. By default they lie on both sides of every vector width, from 1 to 4099. */
    int[] lengths() default {};

    /** Rounds each length up to a multiple of this, for a kernel that takes only such. */
    int multipleOf() default 1;

    /** The modes that the kernel declares, such as {@code "bf16-out16"}. By default it is {@code fp64} for a kernel over doubles, and otherwise {@code fp32}. */
    String[] declared() default {};

    /** Kinds of data and groups of edges that the kernel is not to get, such as {@code "large"} or {@code "masked"}. */
    String[] without() default {};

    /** A tolerance profile's name or path, in place of the configured one. */
    String profile() default "";
}
