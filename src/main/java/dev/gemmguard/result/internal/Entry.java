package dev.gemmguard.result.internal;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.kernel.Provenance;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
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
        Provenance provenance,
        String mode,
        String name,
        Outcome outcome,
        List<String> findings,
        List<String> diagnosis,
        List<String> notes,
        Map<String, Double> figures,
        Map<String, String> facts,
        List<String> map,
        String rerun) {
    public Status status() {
        return outcome.status();
    }

    /** NaN where there is none. */
    public double figure(Figure figure) {
        return figures.getOrDefault(figure.key, Double.NaN);
    }

    public boolean has(Figure figure) {
        return figures.containsKey(figure.key);
    }

    /** Empty where there is none. */
    public String fact(Fact fact) {
        return facts.getOrDefault(fact.key, "");
    }

    public boolean has(Fact fact) {
        return facts.containsKey(fact.key);
    }

    public boolean failed() {
        return outcome == Outcome.FAILED;
    }

    /** The subject, marked if it was not the real thing, and with its run where several were merged. */
    public String label() {
        boolean marked = provenance.isModel() && !subject.startsWith(provenance.origin() + "-");
        return subject
                + (marked ? " (" + provenance.origin() + ")" : "")
                + (has(Fact.RUN) ? " [" + fact(Fact.RUN) + "]" : "");
    }

    public Entry inRun(String label) {
        Map<String, String> more = new LinkedHashMap<>(facts);
        more.putIfAbsent(Fact.RUN.key, label);
        return new Entry(
                kind, subject, provenance, mode, name, outcome, findings, diagnosis, notes, figures, more, map, rerun);
    }

    public String title() {
        return Stream.of(label(), mode, name).filter(part -> !part.isEmpty()).collect(Collectors.joining(", "));
    }

    /** The full message. */
    @Override
    public String toString() {
        return kind + " " + status() + ": " + title()
                + details().stream().map(line -> "\n  " + line).collect(Collectors.joining());
    }

    /** The lines below the heading. */
    public List<String> details() {
        List<String> lines = new ArrayList<>();
        findings.forEach(finding -> lines.add("- " + finding));
        lines.addAll(diagnosis);
        // A result that fails with no error at all has only NaN or infinity to show.
        if (has(Figure.MAX_ABSOLUTE) && !(failed() && figure(Figure.MAX_ABSOLUTE) == 0)) {
            lines.add("Error: max absolute " + Text.sci(figure(Figure.MAX_ABSOLUTE)) + ", max relative "
                    + Text.sci(figure(Figure.MAX_RELATIVE)) + ", RMS relative " + Text.sci(figure(Figure.RMS_RELATIVE))
                    + ", "
                    + Text.fixed(figure(Figure.EFFECTIVE_BITS), 1) + " effective bits.");
        }
        if (has(Figure.RESOLUTION) && status() == Status.PASSED) {
            lines.add("Resolution: "
                    + (figure(Figure.RESOLUTION) == 0
                            ? "any error"
                            : "a relative error of " + Text.sci(figure(Figure.RESOLUTION)) + " in the whole result")
                    + " would have failed.");
        }
        IntStream.range(0, notes.size())
                .forEach(index -> lines.add((status() == Status.SKIPPED && index == 0
                                ? "Because: "
                                : notes.get(index).equals(fact(Fact.WARNING)) ? "Warning: " : "Note: ")
                        + notes.get(index)));
        if (has(Fact.EXAMPLE)) {
            lines.addAll(exampleLines(fact(Fact.EXAMPLE)));
        }
        if (failed() && !rerun.isEmpty()) {
            lines.add(rerunAction() + ": " + rerun);
        }
        return lines;
    }

    /** A shrunk input's code, under its heading. */
    public static List<String> exampleLines(String code) {
        return Stream.concat(
                        Stream.of("The smallest input found that fails in this way:"),
                        code.lines().map(line -> "    " + line))
                .toList();
    }

    /** What the command in {@link #rerun} is for. */
    public String rerunAction() {
        return kind == Kind.GOLDEN ? "If this is intended, record it" : "Run it again";
    }

    /** Collects an entry. It fails if it has findings, and otherwise passes unless it was skipped. */
    public static final class Builder {
        private final Kind kind;
        private final String subject;
        private final String mode;
        private final String name;
        private final List<Finding> findings = new ArrayList<>();
        private final List<String> diagnosis = new ArrayList<>();
        private final List<String> notes = new ArrayList<>();
        private final Map<String, Double> figures = new LinkedHashMap<>();
        private final Map<String, String> facts = new LinkedHashMap<>();
        private Provenance provenance = Provenance.OWN_CODE;
        private List<String> map = List.of();
        private String rerun = "";
        private Optional<Outcome> skip = Optional.empty();

        public Builder(Kind kind, String subject, String mode, String name) {
            this.kind = kind;
            this.subject = subject;
            this.mode = mode;
            this.name = name;
        }

        public Builder from(Provenance newProvenance) {
            provenance = newProvenance;
            return this;
        }

        public Builder finding(Finding finding) {
            return findings(List.of(finding));
        }

        public Builder findings(List<? extends Finding> more) {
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
            return note(warning).fact(Fact.WARNING, warning);
        }

        public Builder skipped(Outcome why, String reason) {
            skip = Optional.of(why);
            notes.add(0, reason);
            return this;
        }

        public Builder figure(Figure figure, double value) {
            return figure(figure.key, value);
        }

        /** The mean of a study's metric. */
        public Builder mean(String metric, double value) {
            return figure("mean:" + metric, value);
        }

        private Builder figure(String key, double value) {
            if (Double.isFinite(value)) {
                figures.put(key, value);
            }
            return this;
        }

        public Builder fact(Fact fact, Object value) {
            facts.put(fact.key, value.toString());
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
            Outcome outcome = Policy.of(findings, skip);
            findings.stream().findFirst().ifPresent(first -> {
                fact(Fact.CAUSE, first.cause());
                first.about().ifPresent(topic -> fact(Fact.TOPIC, topic));
            });
            if (outcome.status() == Status.SKIPPED) {
                fact(Fact.SKIP, outcome);
            }
            return new Entry(
                    kind,
                    subject,
                    provenance,
                    mode,
                    name,
                    outcome,
                    findings.stream().map(Finding::text).toList(),
                    List.copyOf(diagnosis),
                    List.copyOf(notes),
                    new LinkedHashMap<>(figures),
                    new LinkedHashMap<>(facts),
                    map,
                    findings.isEmpty() ? "" : rerun);
        }
    }
}
