package dev.gemmguard.report.internal;

import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import java.util.List;
import java.util.Set;

/** Each mode's speed-up beside its growth in error. */
public final class SpeedTable {
    private SpeedTable() {}

    /** Timings of real code only: an emulator's or a stand-in's are never shown as speed. */
    public static Table of(Run run) {
        return of(run.of(Kind.TIMING).stream()
                .filter(entry -> entry.provenance().isReal() && entry.has(Figure.SPEEDUP))
                .toList());
    }

    /** The last entry is the baseline, or as real as it. */
    public static Table of(List<Entry> entries) {
        return new Table(
                "Speed against accuracy",
                List.of(
                        "subject",
                        "mode",
                        "shape",
                        "median",
                        "spread",
                        "GFLOP/s",
                        "speed-up",
                        "99% interval",
                        "verdict",
                        "error growth",
                        "first call",
                        "setup"),
                entries.stream()
                        .map(entry -> {
                            boolean isBaseline =
                                    entry.figure(Figure.SPEEDUP_LOW) == 1 && entry.figure(Figure.SPEEDUP_HIGH) == 1;
                            boolean real = entry.provenance().isReal()
                                    && entries.get(entries.size() - 1)
                                            .provenance()
                                            .isReal();
                            return List.of(
                                    entry.label(),
                                    entry.mode(),
                                    entry.name().replaceFirst("^time-", ""),
                                    Cells.seconds(entry.figure(Figure.MEDIAN_SECONDS)),
                                    Cells.percent(entry.figure(Figure.SPREAD)),
                                    Cells.factor(entry.figure(Figure.GFLOPS)),
                                    real ? Cells.factor(entry.figure(Figure.SPEEDUP)) : "n/a",
                                    isBaseline || !real
                                            ? "-"
                                            : Cells.factor(entry.figure(Figure.SPEEDUP_LOW)) + " to "
                                                    + Cells.factor(entry.figure(Figure.SPEEDUP_HIGH)),
                                    isBaseline ? "baseline" : real ? entry.fact(Fact.VERDICT) : "not a card's",
                                    entry.figure(Figure.ERROR_GROWTH) < 0.01
                                            ? Cells.sci(entry.figure(Figure.ERROR_GROWTH))
                                            : Cells.factor(entry.figure(Figure.ERROR_GROWTH)),
                                    Cells.seconds(entry.figure(Figure.FIRST_CALL_SECONDS)),
                                    Cells.seconds(entry.figure(Figure.OVERHEAD_SECONDS)));
                        })
                        .toList(),
                Set.of(3, 4, 5, 6, 7, 9, 10, 11));
    }
}
