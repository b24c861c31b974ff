package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import java.util.List;
import java.util.stream.IntStream;

/** What adding a small term to a large one shows about the accumulator and the output. */
final class Accumulation {
    /** The ladders end here, so anything wider looks alike. */
    static final int WIDEST = 29;

    private static final List<Integer> WIDTHS = IntStream.iterate(WIDEST, width -> width >= 4, width -> width - 1)
            .boxed()
            .toList();

    private final Answers answers;
    private final FloatFormat input;
    final Fit<Integer> widths;

    Accumulation(Answers answers, FloatFormat input) {
        this.answers = answers;
        this.input = input;
        widths = fit(ProbeCall.SUM_NEAR, ProbeCall.SUM_FAR);
    }

    /** Leaves out experiments whose small factor the input format cannot hold; one that overflows spoils its whole line. */
    private List<Answer> usable(ProbeCall... calls) {
        return answers.of(calls).stream()
                .filter(answer -> answer.varied().get(1) >= input.minNormal()
                        && answer.varied().get(1) <= input.max()
                        && (input.max() >= Experiments.LARGEST_SMALL_FACTOR || !Double.isNaN(answer.observed())))
                .toList();
    }

    private Fit<Integer> fit(ProbeCall... calls) {
        return new Fit<>(
                usable(calls),
                WIDTHS,
                (width, answer) ->
                        fits(answer, width, Rounding.NEAREST_EVEN) || fits(answer, width, Rounding.TRUNCATE));
    }

    private static boolean fits(Answer answer, int width, Rounding rounding) {
        return rounding.toBits(answer.exact(), width) == answer.observed();
    }

    /** Whether some sum of this width was not rounded to nearest. */
    boolean truncates(int width) {
        return usable(ProbeCall.SUM_NEAR, ProbeCall.SUM_FAR).stream()
                .anyMatch(answer -> !fits(answer, width, Rounding.NEAREST_EVEN));
    }

    /** Whether some sum of this width was not truncated. */
    boolean rounds(int width) {
        return usable(ProbeCall.SUM_NEAR, ProbeCall.SUM_FAR).stream()
                .anyMatch(answer -> !fits(answer, width, Rounding.TRUNCATE));
    }

    /** Whether terms side by side are cut to this width, unless a split happens to part them, while terms far apart are not. */
    boolean farIsWiderThan(int width) {
        return !fit(ProbeCall.SUM_FAR).beyond(width).isEmpty()
                && widths.unexplained().isEmpty()
                && 4 * Region.of(fit(ProbeCall.SUM_NEAR).beyond(width)).elements
                        <= Region.of(usable(ProbeCall.SUM_NEAR)).elements;
    }

    /** At most this many bits survive a cancellation; {@link #WIDEST} if none was seen to be lost. */
    int accumulatorBits() {
        return usable(ProbeCall.CANCEL_FAR, ProbeCall.CANCEL_NEAR).stream()
                .filter(Accumulation::isLost)
                .mapToInt(answer -> Experiments.rung(answer) + 1)
                .min()
                .orElse(WIDEST);
    }

    /** Cancellations whose result no accumulator could give. */
    List<Answer> wildCancellations() {
        return usable(ProbeCall.CANCEL_FAR, ProbeCall.CANCEL_NEAR).stream()
                .filter(answer -> !(answer.observed() >= 0 && answer.observed() <= 2 * answer.term(1)))
                .toList();
    }

    /** Whether the accumulator is narrow only across long distances, which is what narrow split-K partial sums look like. */
    boolean losesOnlyFarApart() {
        List<Answer> near = usable(ProbeCall.CANCEL_NEAR).stream()
                .filter(answer -> Experiments.rung(answer) > 12 && Experiments.rung(answer) < 23)
                .toList();
        return answers.k() >= Experiments.STRIDED_FROM
                && accumulatorBits() < 24
                && 4 * Region.of(near.stream().filter(Accumulation::isLost).toList()).elements
                        < Region.of(near).elements;
    }

    private static boolean isLost(Answer answer) {
        return answer.observed() != answer.term(1);
    }
}
