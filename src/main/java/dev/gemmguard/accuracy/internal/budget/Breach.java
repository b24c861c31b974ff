package dev.gemmguard.accuracy.internal.budget;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Finding;

/**
 * A limit of the profile that a result is over.
 *
 * @param value the figure that the limit applies to; a bias has its sign
 * @param arithmetic the arithmetic whose typical error is the scale
 * @param element the element at fault, where it is one
 */
public record Breach(Limit limit, double value, double allowed, String arithmetic, String element) implements Finding {
    @Override
    public Cause cause() {
        return Cause.OVER_BUDGET;
    }

    @Override
    public String text() {
        String size = Text.isCountable(value)
                ? Text.factor(Math.abs(value)) + " times the typical " + arithmetic + " error"
                : "far more than the typical " + arithmetic + " error, which is next to nothing there";
        String times = size + "; " + limit + " allows " + Text.factor(allowed);
        return switch (limit) {
            case RMS_HEADROOM -> "the RMS error " + (element.isEmpty() ? "" : "of " + element + " ") + "is " + times;
            case BIAS_HEADROOM ->
                "the results are biased " + (value < 0 ? "toward" : "away from") + " zero by " + times + " here";
            case MAX_HEADROOM -> "the worst element is off by " + times + ": " + element;
            case MAX_ABSOLUTE, MAX_RELATIVE ->
                "the largest " + (limit == Limit.MAX_ABSOLUTE ? "absolute" : "relative") + " error is "
                        + Text.sci(value) + "; " + limit + " allows " + Text.sci(allowed) + ": " + element;
            default -> "an error is " + Text.times(value) + " atol + rtol * |reference| " + element;
        };
    }
}
