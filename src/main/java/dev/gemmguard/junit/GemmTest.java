package dev.gemmguard.junit;

import dev.gemmguard.junit.internal.EndOfTest;
import dev.gemmguard.junit.internal.QuietFailures;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.precision.PrecisionMode;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ArgumentsSource;

/**
 * Runs a test once for each mode and workload, passing it a {@link GemmCase}.
 *
 * <pre>{@code
 * @GemmTest(modes = FP32)
 * void staysWithinBudget(GemmCase gemmCase) {
 *     assertThat(gemmCase.run(MyKernel::multiply), allOf(withinBudget(), matchesGolden()));
 * }
 * }</pre>
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
@ParameterizedTest(name = "{0}")
@ArgumentsSource(GemmCaseProvider.class)
@ExtendWith({EndOfTest.class, QuietFailures.class})
public @interface GemmTest {
    /** The presets that the kernel declares. Without these and {@link #declared}, it is {@code FP64} for a kernel over doubles, and otherwise {@code FP32}. */
    PrecisionMode[] modes() default {};

    /** Modes by name, with or without keys, such as {@code "fp32+b=bf16"}. */
    String[] declared() default {};

    /** The kinds of seeded values; all of them if empty. */
    Values[] values() default {};

    /** Shapes as {@link dev.gemmguard.matrix.Operation#parse} reads them; the five standard ones if this and {@link #workloads} are empty. */
    String[] shapes() default {};

    /** The name of a static method of the test class that returns a list of your own {@link dev.gemmguard.matrix.Workload}s. */
    String workloads() default "";

    /** A tolerance profile's name or path, in place of the configured one. */
    String profile() default "";
}
