package dev.gemmguard.report.internal;

import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import java.util.List;
import java.util.stream.Stream;

/** What passing checks want seen, each said once however many cases it reached. */
public final class Warnings {
    private static final int MOST = 8;

    private Warnings() {}

    public static List<String> of(List<Entry> entries) {
        List<String> all = Run.grouped(
                        entries.stream()
                                .filter(entry -> entry.has(Fact.WARNING))
                                .toList(),
                        entry -> entry.fact(Fact.WARNING))
                .entrySet()
                .stream()
                .map(same -> same.getKey() + " (" + same.getValue().get(0).title()
                        + (same.getValue().size() > 1
                                ? ", and " + (same.getValue().size() - 1) + " more"
                                : "") + ")")
                .toList();
        return all.size() <= MOST
                ? all
                : Stream.concat(all.stream().limit(MOST), Stream.of((all.size() - MOST) + " more are in the report"))
                        .toList();
    }
}
