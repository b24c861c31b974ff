package dev.gemmguard.suite.internal;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.probe.internal.Hints;
import dev.gemmguard.suite.Result;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One check's outcome, in the form that messages, reports and saved runs share.
 *
 * @param name the case
 * @param figures finite numbers only; one that has no value is left out
 */
public record Entry(
        Kind kind,
        String subject,
        Origin origin,
        String details,
        String mode,
        String name,
        Status status,
        List<String> findings,
        List<String> diagnosis,
        List<String> notes,
        Map<String, Double> figures,
        Map<String, String> facts,
        List<String> map,
        String rerun)
        implements Result {
    /** The fact that names the mode which a probe measured, or which reproduces a failure. */
    public static final String MEASURED = "measured";
    /** The fact that holds what a golden update wrote. */
    public static final String RECORDED = "recorded";
    /** The fact that holds something a passing check wants seen. */
    public static final String WARNING = "warning";

    static final String MEASURED_ONLY = "measured only: no timing limit is set";

    private static final String RUN = "run";

    /** The verdict of one step. A subject that was timed only for the others' sake does not hold it back. */
    public static Status overall(List<Entry> entries) {
        Set<Status> statuses = entries.stream()
                .filter(entry -> !entry.isMeasuredOnly())
                .map(Entry::status)
                .collect(Collectors.toSet());
        return statuses.contains(Status.FAILED)
                ? Status.FAILED
                : statuses.equals(Set.of(Status.PASSED)) ? Status.PASSED : Status.SKIPPED;
    }

    public boolean isMeasuredOnly() {
        return notes.contains(MEASURED_ONLY);
    }

    public double figure(String key) {
        return figures.getOrDefault(key, Double.NaN);
    }

    public String fact(String key) {
        return facts.getOrDefault(key, "");
    }

    public boolean failed() {
        return status == Status.FAILED;
    }

    /** Whether this is a failure that a precision switch may explain. */
    public boolean lostPrecision() {
        return failed()
                && kind != Kind.GOLDEN
                && !List.of("", mode, "unrecognised").contains(fact(MEASURED));
    }

    /** The subject, marked if it was not the real thing, and with its run where several were merged. */
    public String label() {
        boolean marked =
                (origin == Origin.EMULATED || origin == Origin.STAND_IN) && !subject.contains(origin.toString());
        return subject + (marked ? " (" + origin + ")" : "") + (facts.containsKey(RUN) ? " [" + fact(RUN) + "]" : "");
    }

    public Entry inRun(String label) {
        Map<String, String> more = new LinkedHashMap<>(facts);
        more.putIfAbsent(RUN, label);
        return new Entry(
                kind, subject, origin, details, mode, name, status, findings, diagnosis, notes, figures, more, map,
                rerun);
    }

    public String title() {
        return Stream.of(label(), mode, name).filter(part -> !part.isEmpty()).collect(Collectors.joining(", "));
    }

    /** The message without the advice on switches, which a list of failures needs only once. */
    public String brief() {
        List<String> lines = new ArrayList<>();
        findings.forEach(finding -> lines.add("- " + finding));
        lines.addAll(diagnosis);
        if (figures.containsKey("maxAbsolute")) {
            lines.add("Error: max absolute " + Text.sci(figure("maxAbsolute")) + ", max relative "
                    + Text.sci(figure("maxRelative")) + ", RMS relative " + Text.sci(figure("rmsRelative")) + ", "
                    + Text.fixed(figure("effectiveBits"), 1) + " effective bits.");
        }
        notes.forEach(note -> lines.add((status == Status.SKIPPED ? "Because: " : "Note: ") + note));
        if (failed() && !rerun.isEmpty()) {
            lines.add((kind == Kind.GOLDEN ? "If this is intended, record it: " : "Run it again: ") + rerun);
        }
        return kind + " " + status + ": " + title() + indented(lines);
    }

    private static String indented(List<String> lines) {
        return lines.stream().map(line -> "\n  " + line).collect(Collectors.joining());
    }

    @Override
    public String toString() {
        return brief() + (lostPrecision() ? indented(Hints.advice()) : "");
    }

    /** Collects an entry. It fails if it has findings, and otherwise passes unless it was skipped. */
    public static final class Builder {
        private final Kind kind;
        private final String subject;
        private final String mode;
        private final String name;
        private final List<String> findings = new ArrayList<>();
        private final List<String> diagnosis = new ArrayList<>();
        private final List<String> notes = new ArrayList<>();
        private final Map<String, Double> figures = new LinkedHashMap<>();
        private final Map<String, String> facts = new LinkedHashMap<>();
        private Origin origin = Origin.HARDWARE;
        private String details = "";
        private List<String> map = List.of();
        private String rerun = "";
        private boolean skipped;

        public Builder(Kind kind, String subject, String mode, String name) {
            this.kind = kind;
            this.subject = subject;
            this.mode = mode;
            this.name = name;
        }

        public Builder from(Origin newOrigin, String newDetails) {
            origin = newOrigin;
            details = newDetails;
            return this;
        }

        public Builder finding(String finding) {
            return findings(List.of(finding));
        }

        public Builder findings(List<String> more) {
            findings.addAll(more);
            return this;
        }

        public Builder diagnosis(List<String> more) {
            diagnosis.addAll(more);
            return this;
        }

        public Builder note(String note) {
            return notes(List.of(note));
        }

        public Builder notes(List<String> more) {
            notes.addAll(more);
            return this;
        }

        public Builder warning(String warning) {
            return note(warning).fact(WARNING, warning);
        }

        public Builder skipped(String reason) {
            skipped = true;
            notes.add(0, reason);
            return this;
        }

        public Builder figure(String key, double value) {
            if (Double.isFinite(value)) {
                figures.put(key, value);
            }
            return this;
        }

        public Builder fact(String key, String value) {
            facts.put(key, value);
            return this;
        }

        public Builder map(List<String> rows) {
            map = rows;
            return this;
        }

        public Builder rerun(String command) {
            rerun = command;
            return this;
        }

        public Entry build() {
            Status status = !findings.isEmpty() ? Status.FAILED : skipped ? Status.SKIPPED : Status.PASSED;
            return new Entry(
                    kind,
                    subject,
                    origin,
                    details,
                    mode,
                    name,
                    status,
                    List.copyOf(findings),
                    List.copyOf(diagnosis),
                    List.copyOf(notes),
                    new LinkedHashMap<>(figures),
                    new LinkedHashMap<>(facts),
                    map,
                    findings.isEmpty() ? "" : rerun);
        }
    }
}
