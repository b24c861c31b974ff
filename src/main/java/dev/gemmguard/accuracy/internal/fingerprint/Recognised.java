package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import java.util.Optional;

/**
 * The fingerprint's finding: the result bears the mark of something that the declared mode does not cover.
 *
 * @param ran the arithmetic, if it is one
 * @param fault what the result looks like otherwise
 */
public record Recognised(Recipe declared, Optional<Recipe> ran, String fault, String topic, String advice, Sign sign)
        implements Finding {
    Recognised(Recipe declared, Hypothesis hypothesis, Sign sign) {
        this(declared, hypothesis.mode(), hypothesis.what(), hypothesis.topic(), hypothesis.advice(), sign);
    }

    /** What gave it away. */
    public sealed interface Sign {
        public String text();
    }

    record Predicted(double slope, double error, int elements) implements Sign {
        @Override
        public String text() {
            return "the errors of " + elements + " sampled elements follow what that predicts, with a slope of "
                    + Text.fixed(slope, 2) + " +/- " + Text.fixed(error, 2);
        }
    }

    record Factor(double error, int elements) implements Sign {
        @Override
        public String text() {
            return "that factor fits " + elements + " sampled elements to within " + Text.sci(error);
        }
    }

    public record AllFit(FloatFormat format, int elements) implements Sign {
        @Override
        public String text() {
            return "the output is narrow: all " + elements + " sampled results fit " + format;
        }
    }

    /** Over the limits no honest kernel is run, so nothing is claimed of them. */
    record Reproduced(int elements, boolean isOverLimits) implements Sign {
        @Override
        public String text() {
            return "that reproduces " + elements + " sampled elements"
                    + (isOverLimits ? "" : ", and no honest arithmetic does");
        }
    }

    public record Explained() implements Sign {
        @Override
        public String text() {
            return "quantising in that way reproduces the errors";
        }
    }

    /** In a formula, at one step or at all. */
    public record Emulated(Optional<String> step) implements Sign {
        @Override
        public String text() {
            return step.map(name -> "but " + name + " ran ").orElse("ran ");
        }
    }

    public record Leftover(double factor) implements Sign {
        @Override
        public String text() {
            return "against the product of the rounded operands, the error is " + Text.times(factor)
                    + " what adding and the output explain";
        }
    }

    public Recognised as(Recipe mode) {
        return new Recognised(declared, Optional.of(mode), fault, topic, advice, sign);
    }

    @Override
    public Cause cause() {
        return ran.isPresent() ? Cause.ARITHMETIC : Cause.WRONG_RESULT;
    }

    @Override
    public String text() {
        if (sign instanceof Emulated emulated && ran.isPresent()) {
            return "declared " + declared + ", " + emulated.text() + ran.get();
        }
        return ran.map(mode -> "declared " + declared + ", ran " + mode).orElse("this is " + fault) + ": "
                + sign.text();
    }
}
