package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rows of text under a title, which each kind of report lays out in its own way. The numeric columns align right. */
public record Table(String title, List<String> header, List<List<String>> rows, Set<Integer> numeric) {
    /** The first rows, and one that says how many were left out. */
    Table atMost(int count) {
        if (rows.size() <= count) {
            return this;
        }
        List<String> more = new ArrayList<>(Collections.nCopies(header.size(), ""));
        more.set(0, "and " + (rows.size() - count) + " more in " + ReportFolder.JSON);
        return new Table(
                title,
                header,
                Stream.concat(rows.stream().limit(count), Stream.of(more)).toList(),
                numeric);
    }

    public String text() {
        return rows.isEmpty()
                ? ""
                : Text.table(Stream.concat(Stream.of(header), rows.stream()).toList(), numeric);
    }

    String markdown() {
        Stream<String> rule =
                IntStream.range(0, header.size()).mapToObj(column -> numeric.contains(column) ? "---:" : "---");
        return Stream.concat(
                        Stream.of(line(header.stream()), line(rule)),
                        rows.stream().map(row -> line(row.stream().map(Table::escape))))
                .collect(Collectors.joining());
    }

    private static String line(Stream<String> cells) {
        return cells.collect(Collectors.joining(" | ", "| ", " |\n"));
    }

    /** Users' text must stay text: no markup, link, mention or broken row. */
    static String escape(String text) {
        return text.replaceAll("[\\\\`*_\\[\\]<>|&~#$@!]|:(?=/)|(?<=www)\\.", "\\\\$0")
                .replaceAll("\\R|\\t", " ")
                .replaceAll("\\p{Cc}", "\uFFFD");
    }
}
