package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.code.KeptDigits;
import dev.gemmguard.code.internal.CodeErrors;
import dev.gemmguard.code.internal.CodeRuns;
import dev.gemmguard.code.internal.CostlyLines;
import dev.gemmguard.code.internal.Outputs;
import dev.gemmguard.code.internal.Pairing;
import dev.gemmguard.code.internal.ResultPlaces;
import dev.gemmguard.code.internal.RewrittenCode;
import dev.gemmguard.code.internal.Rows;
import dev.gemmguard.code.internal.Sampler;
import dev.gemmguard.code.internal.rewrite.Loaders;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.suite.internal.shrink.Literals;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** Measures how many digits of some code's results survive its own roundings, and which lines cost them. */
public final class DigitsCheck {
    private static final String ROLE = "the code";
    private static final int RUNS = 16;
    private static final int MOST_DIGITS = 15;

    /** Float32 holds 7.2 digits, and a few steps lose one of them. */
    private static final int DIGITS_TO_KEEP_IN_FLOAT = 6;

    private static final int MOST_WIDE_LINES = 8;

    /** Finding the lines takes some hundreds of runs. For code of more operations than this, only a failure is worth that. */
    private static final long MOST_STEPS_TO_RANK = 100_000;

    private final RewrittenCode code;
    private final ResultPlaces places;
    private final Outputs real;
    private final List<Numbers> results;
    private final Sampler own;
    private final List<double[]> sizes;

    private DigitsCheck(RewrittenCode code, ResultPlaces places, Outputs real) {
        this.code = code;
        this.places = places;
        this.real = real;
        results = places.in(real);
        own = new Sampler(code, places, real, Sampler.Precision.OWN, ROLE);
        sizes = KeptDigits.sizes(results, own.rounded(RUNS));
    }

    public static AccuracyCheck run(Session session, String subject, Commands commands, int digits, Object lambda) {
        if (digits < 1 || digits > MOST_DIGITS) {
            throw new GemmGuardException("a double holds 1 to " + MOST_DIGITS + " decimal digits, not " + digits);
        }
        Pairing.Side side =
                CodeErrors.requiringResult(ROLE, () -> Pairing.Side.of(new CodeRuns(lambda, Rows.AS_CAPTURED, false)));
        ResultPlaces places = ResultPlaces.of(side.before(), side.after());
        if (places.places().isEmpty()) {
            throw new GemmGuardException(
                    "the lambda neither returns a number nor writes into an array that it captured, so there is nothing to check");
        }
        Loaders loaders = Scope.current().shared(Loaders.class, Loaders.class, Loaders::new);
        try (RewrittenCode code =
                CodeErrors.requiringResult(ROLE, () -> RewrittenCode.of(side.runs(), side.after(), loaders))) {
            DigitsCheck check = new DigitsCheck(code, places, side.after());
            if (code.hasRoundedNothing()) {
                throw new GemmGuardException(
                        "the lambda does no floating-point arithmetic, so there is nothing to check. "
                                + "Compute the result inside it, and not before or into a static cache");
            }
            Recipe mode = check.has(Numbers.Type.FLOAT) ? Presets.FP32 : Presets.FP64;
            Entry.Builder entry = Subject.recorded(subject, mode, commands).entry(Kind.BUDGET, digits + " digits");
            return AccuracyCheck.of(session, check.describe(entry, digits).build());
        }
    }

    private boolean has(Numbers.Type type) {
        return results.stream().anyMatch(result -> result.type() == type);
    }

    private Entry.Builder describe(Entry.Builder entry, int wanted) {
        KeptDigits kept = KeptDigits.of(results, sizes, own.rounded(RUNS));
        boolean hasFailed = kept.digits() < wanted;
        boolean ranks = hasFailed || code.steps() <= MOST_STEPS_TO_RANK;
        String sentence = place(kept) + " keeps " + Text.fixed(Math.floor(10 * kept.digits()) / 10, 1) + " digits";
        entry.figure(Figure.DIGITS, kept.digits());
        if (hasFailed) {
            entry.finding(Finding.Cause.OVER_BUDGET.about("it keeps too few digits", sentence + ", and not " + wanted));
        } else {
            entry.note(sentence);
        }
        List<String> lines =
                ranks ? CostlyLines.describe(code, own, Math.pow(10, -kept.digits()), this::variance) : List.of();
        if (!lines.isEmpty()) {
            entry.diagnosis(List.of("These lines' roundings cost the most:")).diagnosis(lines);
        }
        return has(Numbers.Type.DOUBLE)
                ? entry.diagnosis(inFloats(entry, Math.min(wanted, DIGITS_TO_KEEP_IN_FLOAT), ranks))
                : entry;
    }

    private String place(KeptDigits kept) {
        Numbers result = results.get(kept.result());
        String name = result.name().isEmpty() ? "the result" : result.name();
        String value = Literals.shortest(result.values()[kept.element()], result.type() != Numbers.Type.FLOAT);
        return (result.values().length == 1 ? name : "element " + kept.element() + " of " + name) + ", " + value + ",";
    }

    /** The sum of one run's squared relative errors. A lone zero has no size, so its error counts as it is. */
    private double variance(List<double[]> run) {
        double sum = 0;
        for (int result = 0; result < run.size(); result++) {
            double[] values = results.get(result).values();
            double typical = sizes.get(result).length == 1 && values[0] == 0 ? 1 : Double.MIN_NORMAL;
            for (int at = 0; at < values.length; at++) {
                double relative = (run.get(result)[at] - values[at]) / Math.max(sizes.get(result)[at], typical);
                sum += Double.isNaN(relative) ? 1 : relative * relative;
            }
        }
        return sum;
    }

    private List<String> inFloats(Entry.Builder entry, int wanted, boolean ranks) {
        Sampler narrow = new Sampler(code, places, real, Sampler.Precision.FLOAT, ROLE);
        BitSet lines = (BitSet) code.linesMet().clone();
        ToDoubleFunction<BitSet> digits = chosen -> {
            List<List<double[]>> runs = narrow.ofLines(chosen, 0, RUNS / 2);
            return runs.size() < RUNS / 2
                    ? 0
                    : Math.min(
                            -Math.log10(FloatFormat.FP32.unitRoundoff()),
                            KeptDigits.of(results, sizes, runs).digits());
        };
        double inDoubles = KeptDigits.of(results, sizes, own.rounded(RUNS)).digits();
        double all = Math.min(inDoubles, digits.applyAsDouble(lines));
        entry.figure(Figure.DIGITS_IN_FLOAT, all);
        String sentence = "In float32 it would keep " + Text.fixed(Math.floor(10 * all) / 10, 1) + " digits.";
        if (all >= wanted || !ranks || inDoubles < wanted) {
            return List.of(sentence);
        }
        List<String> wide =
                new ArrayList<>(List.of(sentence + " To keep " + wanted + ", these lines must stay in float64:"));
        for (CostlyLines.Line line : CostlyLines.of(code, narrow, 0, this::variance, MOST_WIDE_LINES)) {
            lines.clear(line.number());
            wide.add("    at " + line.frame());
            if (digits.applyAsDouble(lines) >= wanted) {
                return wide;
            }
        }
        return List.of(
                sentence + " To keep " + wanted + ", more than " + MOST_WIDE_LINES + " lines must stay in float64.");
    }
}
