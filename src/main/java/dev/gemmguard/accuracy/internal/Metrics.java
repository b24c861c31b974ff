package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.Accuracy;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The figures of {@link Accuracy}, with the number of elements behind them and the RMS relative error allowed. */
public record Metrics(
        long elements,
        double maxAbsolute,
        double maxRelative,
        double rms,
        double rmsRelative,
        double normwise,
        double maxUlps,
        double bias,
        double effectiveBits,
        int worstRow,
        int worstColumn,
        double budgetUsed,
        double allowed)
        implements Accuracy {

    /** The figures over several products of one shape, with the worst element taken from {@code worst}. */
    static Metrics pooled(List<Metrics> parts, Metrics worst) {
        Function<ToDoubleFunction<Metrics>, Double> max =
                figure -> parts.stream().mapToDouble(figure).max().orElse(0);
        Function<ToDoubleFunction<Metrics>, Double> mean =
                figure -> parts.stream().mapToDouble(figure).average().orElse(0);
        Function<ToDoubleFunction<Metrics>, Double> rms =
                figure -> Math.sqrt(mean.apply(part -> Math.pow(figure.applyAsDouble(part), 2)));
        return new Metrics(
                parts.stream().mapToLong(Metrics::elements).sum(),
                max.apply(Metrics::maxAbsolute),
                max.apply(Metrics::maxRelative),
                rms.apply(Metrics::rms),
                rms.apply(Metrics::rmsRelative),
                rms.apply(Metrics::normwise),
                max.apply(Metrics::maxUlps),
                mean.apply(Metrics::bias),
                -max.apply(part -> -part.effectiveBits),
                worst.worstRow,
                worst.worstColumn,
                worst.budgetUsed,
                rms.apply(Metrics::allowed));
    }
}
