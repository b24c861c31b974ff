package dev.gemmguard.interop;

import static dev.gemmguard.junit.GemmMatchers.withinBudget;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.hasItem;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.gemmguard.formula.Term;
import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
import dev.gemmguard.junit.GemmMatchers;
import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.internal.Dense;
import io.github.jbellis.jvector.vector.VectorizationProvider;
import io.github.jbellis.jvector.vector.types.VectorFloat;
import java.util.Arrays;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.ToDoubleBiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.lucene.util.VectorUtil;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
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
        CaseResult result = test.floats(formula.apply(test.matrix("x"))).eachRow(row -> {
            kernel.accept(row);
            return row;
        });
        assertThat(result, GemmMatchers.withinBudget());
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

    /** Its error depends on the vector width, so it has no golden. */
    @ParameterizedTest
    @ValueSource(ints = {1, 7, 64, 1000, 4099})
    void lucene_against_a_plain_loop(int length) {
        Random random = new Random(length);
        float[] a = Dense.generate(1, length, false, (row, at) -> random.nextGaussian())
                .toFloats();
        float[] b = Dense.generate(1, length, false, (row, at) -> random.nextGaussian())
                .toFloats();
        CaseResult result = GemmGuard.configured()
                .computes("Lucene's dot product of " + length, () -> VectorUtil.dotProduct(a, b), () -> {
                    double sum = 0;
                    for (int at = 0; at < a.length; at++) {
                        sum += (double) a[at] * b[at];
                    }
                    return sum;
                });
        assertThat(result, withinBudget());
    }

    /** It leaves a vector as it is if its squared norm is within 1e-5 of 1, which only a confident probability shows. */
    @FormulaTest(without = {"dominant", "search"})
    void lucene_normalises(FormulaCase test) {
        inPlace(test, VectorLibrariesInteropTest::unit, VectorUtil::l2normalize);
    }

    @FormulaTest
    void lucene_normalises_nearly_unit_vectors_only_roughly(FormulaCase test) {
        assertArrayEquals(new float[] {0.999996f}, VectorUtil.l2normalize(new float[] {0.999996f}));
        inPlace(test, x -> unit(x).within(5e-6), VectorUtil::l2normalize);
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

    private static void jlamaSoftmax(float[] array, int offset, int length) {
        Class<?> type = jlama("tensor.FloatBufferTensor");
        try {
            Object tensor = type.getConstructor(int[].class).newInstance((Object) new int[] {1, array.length});
            for (int at = 0; at < array.length; at++) {
                type.getMethod("set", float.class, int[].class).invoke(tensor, array[at], new int[] {0, at});
            }
            call("math.VectorMath", "softMax", tensor, offset, length);
            for (int at = 0; at < array.length; at++) {
                array[at] = (Float) type.getMethod("get", int[].class).invoke(tensor, (Object) new int[] {0, at});
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Jlama's tensor has changed", e);
        }
    }

    /** A real fault: it divides from the start of the array, and not from its offset. Near-equal rows have a sum of 1. */
    @FormulaTest(lengths = 19, without = "near-equal")
    @EnabledForJreRange(min = JRE.JAVA_21, disabledReason = "Jlama needs Java 21")
    void jlama_s_softmax_spoils_the_elements_before_its_offset(FormulaCase test) {
        float[] confirmed = {6, 0, 0};
        jlamaSoftmax(confirmed, 1, 2);
        assertArrayEquals(new float[] {3, 0.5f, 0.5f}, confirmed);

        Term softmax = test.matrix("x").softmax();
        CaseResult fromStart = test.floats(softmax).eachRow(row -> {
            jlamaSoftmax(row, 0, row.length);
            return row;
        });
        assertThat(fromStart, GemmMatchers.withinBudget());
        assertThat(
                test.floats(softmax)
                        .atOffset(VectorLibrariesInteropTest::jlamaSoftmax)
                        .findings(),
                hasItem(containsString("changed element 0 of the array of x")));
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
