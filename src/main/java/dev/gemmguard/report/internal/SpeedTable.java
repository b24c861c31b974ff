package dev.gemmguard.report.internal;

import dev.gemmguard.backend.Origin;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Kind;
import java.util.List;
import java.util.Set;

/** Each mode's speed-up beside its growth in error. */
public final class SpeedTable {
    private SpeedTable() {}

    /** Timings of real code only: an emulator's or a stand-in's are never shown as speed. */
    public static Table of(Run run) {
        return of(run.of(Kind.TIMING).stream()
                .filter(entry ->
                        entry.origin() == Origin.HARDWARE && entry.figures().containsKey("speedup"))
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
                            boolean isBaseline = entry.figure("speedupLow") == 1 && entry.figure("speedupHigh") == 1;
                            boolean real = entry.origin() == Origin.HARDWARE
                                    && entries.get(entries.size() - 1).origin() == Origin.HARDWARE;
                            return List.of(
                                    entry.label(),
                                    entry.mode(),
                                    entry.name().replaceFirst("^time-", ""),
                                    Cells.seconds(entry.figure("medianSeconds")),
                                    Cells.percent(entry.figure("spread")),
                                    Cells.factor(entry.figure("gflops")),
                                    real ? Cells.factor(entry.figure("speedup")) : "n/a",
                                    isBaseline || !real
                                            ? "-"
                                            : Cells.factor(entry.figure("speedupLow")) + " to "
                                                    + Cells.factor(entry.figure("speedupHigh")),
                                    isBaseline ? "baseline" : real ? entry.fact("verdict") : "not a card's",
                                    entry.figure("errorGrowth") < 0.01
                                            ? Cells.sci(entry.figure("errorGrowth"))
                                            : Cells.factor(entry.figure("errorGrowth")),
                                    Cells.seconds(entry.figure("firstCallSeconds")),
                                    Cells.seconds(entry.figure("overheadSeconds")));
                        })
                        .toList(),
                Set.of(3, 4, 5, 6, 7, 9, 10, 11));
    }
}
