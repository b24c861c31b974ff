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
 * Runs a test once for each mode and each case of some layers, passing it a {@link LayerCase}.
 *
 * <pre>{@code
 * @LayerTest("linear:4x16x256:128,bias,gelu")
 * void feedForward(LayerCase layerCase) {
 *     layerCase.run((x, weight, bias, y) -> MyLayers.linearGelu(x, weight, bias, y, 64, 128, 256)).assertPassed();
 * }
 * }</pre>
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
@ParameterizedTest(name = "{0}")
@ArgumentsSource(GemmCaseProvider.class)
@ExtendWith({EndOfTest.class, QuietFailures.class, StandardCaseInterceptor.class})
public @interface LayerTest {
    /**
     * Layers as {@link dev.gemmguard.operation.Layer#parse} reads them, each run on its standard inputs. The word
     * {@code attention} or {@code attention,causal} alone stands for the standard sizes, and so do {@code linear,weight=q4_0} and {@code rms-norm}.
     */
    String[] value() default {};

    /** The modes that the kernel declares, such as {@code "bf16-out16"}. By default it is {@code fp64} for a kernel over doubles, and otherwise {@code fp32}. */
    String[] declared() default {};

    /** The name of a static method of the test class that returns a list of {@link dev.gemmguard.operation.LayerInputs}. */
    String inputs() default "";

    /** Kinds of data and groups of edges that the kernel is not to get, such as {@code "large"} or {@code "masked"}. */
    String[] without() default {};

    /** A tolerance profile's name or path, in place of the configured one. */
    String profile() default "";
}
