package dev.gemmguard.formula;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.closeTo;
import static org.hamcrest.Matchers.lessThan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.numbers.gamma.LogGamma;
import org.apache.commons.statistics.distribution.NormalDistribution;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each function of {@link Term} is the one that its name says, over its whole domain. */
class TermFunctionsTest {
    private record Word(String name, UnaryOperator<Term> term, DoubleUnaryOperator function) {
        @Override
        public String toString() {
            return name;
        }
    }

    static Stream<Word> words() {
        return Stream.of(
                new Word("expm1", Term::expm1, StrictMath::expm1),
                new Word("log1p", Term::log1p, StrictMath::log1p),
                new Word("tan", Term::tan, StrictMath::tan),
                new Word("asin", Term::asin, StrictMath::asin),
                new Word("acos", Term::acos, StrictMath::acos),
                new Word("atan", Term::atan, StrictMath::atan),
                new Word("atan2", y -> y.atan2(Term.of(-2)), y -> StrictMath.atan2(y, -2)),
                new Word("sinh", Term::sinh, StrictMath::sinh),
                new Word("cosh", Term::cosh, StrictMath::cosh),
                new Word(
                        "asinh",
                        Term::asinh,
                        x -> Math.copySign(Math.log1p(Math.abs(x) + x * x / (1 + Math.hypot(1, x))), x)),
                new Word("acosh", Term::acosh, x -> Math.log(x + Math.sqrt(x * x - 1))),
                new Word("atanh", Term::atanh, x -> Math.log1p(2 * x / (1 - x)) / 2),
                new Word(
                        "erfc",
                        Term::erfc,
                        x -> 2 * NormalDistribution.of(0, Math.sqrt(0.5)).survivalProbability(x)),
                new Word("lgamma", x -> x.abs().lgamma(), x -> LogGamma.value(Math.abs(x))),
                new Word("softplus", Term::softplus, x -> x > 40 ? x : Math.log1p(Math.exp(x))),
                new Word("greaterThan", x -> x.greaterThan(0.5).choose(x, x.negate()), x -> x > 0.5 ? x : -x));
    }

    private static Entry onEdges(Word word) {
        Formula formula = new Formula();
        Layer layer = Layer.of(word.name(), formula, word.term().apply(formula.input("x", 32, 67)));
        Case edges = Case.standard(Edges.KIND, Handles.open(layer), Edges.without(List.of(), true));
        LayerKernel kernel = LayerKernel.ofFloats((inputs, result) -> IntStream.range(0, result.length)
                .forEach(at -> result[at] = (float) word.function().applyAsDouble(inputs.get(0)[at])));
        return Checks.run(Handles.wrap(LayerInputs.class, edges), "fp32", kernel)
                .get(0);
    }

    @ParameterizedTest
    @MethodSource("words")
    void a_rounded_result_passes_within_half_an_ulp(Word word) {
        Entry entry = onEdges(word);
        assertEquals(Status.PASSED, entry.status(), entry::toString);
        assertThat(entry.figure(Figure.WORST_ULPS), lessThan(0.51));
    }

    @Test
    void the_worst_error_is_given_with_its_place() {
        Word bumped = new Word("exp", Term::exp, x -> Math.exp(x) * (x > 9 && x < 9.5 ? 1 + 0x1p-21 : 1));
        Entry entry = onEdges(bumped);
        assertThat(entry.figure(Figure.WORST_ULPS), closeTo(8, 1));
        assertThat(entry.figure(Figure.WORST_ULPS_AT), closeTo(9.25, 0.25));
    }
}
