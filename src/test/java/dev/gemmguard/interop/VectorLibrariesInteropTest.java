package dev.gemmguard.interop;

import static org.hamcrest.MatcherAssert.assertThat;

import dev.gemmguard.formula.Term;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
import dev.gemmguard.junit.GemmMatchers;
import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;
import io.github.jbellis.jvector.vector.VectorizationProvider;
import io.github.jbellis.jvector.vector.types.VectorFloat;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.ToDoubleBiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.lucene.util.VectorUtil;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.platform.commons.support.ReflectionSupport;

/** The real kernels of Lucene, JVector and Jlama. They use the Vector API where the JVM has its module. */
class VectorLibrariesInteropTest {
    private static final String JLAMA = "com.github.tjake.jlama.";

    private static float[] row(float[] matrix, int row, int length) {
        return Arrays.copyOfRange(matrix, row * length, (row + 1) * length);
    }

    private static void ofPairs(LayerCase test, ToDoubleBiFunction<float[], float[]> kernel) {
        assertThat(
                test.run((a, b, result) -> IntStream.range(0, result.length)
                        .forEach(at -> result[at] =
                                (float) kernel.applyAsDouble(row(a, at, test.length()), row(b, at, test.length())))),
                GemmMatchers.withinBudget());
    }

    private static void inPlace(FormulaCase test, UnaryOperator<Term> formula, Consumer<float[]> kernel) {
        assertThat(
                test.run(formula.apply(test.matrix("x")), (x, result) -> {
                    for (int at = 0; at < test.rows(); at++) {
                        float[] row = row(x, at, test.length());
                        kernel.accept(row);
                        System.arraycopy(row, 0, result, at * row.length, row.length);
                    }
                }),
                GemmMatchers.withinBudget());
    }

    private static Term unit(Term x) {
        return x.div(x.square().sum().sqrt());
    }

    private static String name(LayerCase test) {
        return test.layer().toString().replaceFirst(":.*", "");
    }

    @LayerTest({"dot", "cosine", "squared-distance"})
    void lucene(LayerCase test) {
        ofPairs(test, (a, b) -> switch (name(test)) {
            case "dot" -> VectorUtil.dotProduct(a, b);
            case "cosine" -> VectorUtil.cosine(a, b);
            default -> VectorUtil.squareDistance(a, b);
        });
    }

    @FormulaTest
    void lucene_normalises(FormulaCase test) {
        inPlace(test, VectorLibrariesInteropTest::unit, VectorUtil::l2normalize);
    }

    private static VectorFloat<?> vector(float[] values) {
        return VectorizationProvider.getInstance().getVectorTypeSupport().createFloatVector(values);
    }

    @LayerTest({"dot", "cosine", "squared-distance"})
    void jvector(LayerCase test) {
        ofPairs(test, (a, b) -> switch (name(test)) {
            case "dot" -> io.github.jbellis.jvector.vector.VectorUtil.dotProduct(vector(a), vector(b));
            case "cosine" -> io.github.jbellis.jvector.vector.VectorUtil.cosine(vector(a), vector(b));
            default -> io.github.jbellis.jvector.vector.VectorUtil.squareL2Distance(vector(a), vector(b));
        });
    }

    @FormulaTest
    void jvector_normalises(FormulaCase test) {
        inPlace(test, VectorLibrariesInteropTest::unit, row -> {
            VectorFloat<?> vector = vector(row);
            io.github.jbellis.jvector.vector.VectorUtil.l2normalize(vector);
            IntStream.range(0, row.length).forEach(at -> row[at] = vector.get(at));
        });
    }

    /** Jlama's classes are too new to compile against. */
    private static Class<?> jlama(String name) {
        return ReflectionSupport.tryToLoadClass(JLAMA + name).getOrThrow(IllegalStateException::new);
    }

    private static Object call(String type, String method, Object... arguments) {
        return ReflectionSupport.invokeMethod(
                Stream.of(jlama(type).getMethods())
                        .filter(each ->
                                each.getName().equals(method) && each.getParameterTypes()[0].isInstance(arguments[0]))
                        .findFirst()
                        .orElseThrow(),
                null,
                arguments);
    }

    @LayerTest("cosine")
    @EnabledForJreRange(min = JRE.JAVA_21, disabledReason = "Jlama needs Java 21")
    void jlama_cosine(LayerCase test) {
        ofPairs(test, (a, b) -> (Float) call("math.VectorMath", "cosineSimilarity", a, b));
    }

    @FormulaTest
    @EnabledForJreRange(min = JRE.JAVA_21, disabledReason = "Jlama needs Java 21")
    void jlama_normalises(FormulaCase test) {
        inPlace(test, VectorLibrariesInteropTest::unit, row -> call("math.VectorMath", "l2normalize", row));
    }

    @LayerTest({"silu", "gelu-tanh"})
    @EnabledForJreRange(min = JRE.JAVA_21, disabledReason = "Jlama needs Java 21")
    void jlama_activations(LayerCase test) {
        Object type = Stream.of(jlama("math.ActivationFunction$Type").getEnumConstants())
                .filter(each -> each.toString().equals(name(test).equals("silu") ? "SILU" : "GELU"))
                .findFirst()
                .orElseThrow();
        assertThat(
                test.run((inputs, result) -> IntStream.range(0, result.length)
                        .forEach(at ->
                                result[at] = (Float) call("math.ActivationFunction", "eval", type, inputs.get(0)[at]))),
                GemmMatchers.withinBudget());
    }
}
