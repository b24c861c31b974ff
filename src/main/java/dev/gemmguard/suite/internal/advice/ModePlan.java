package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.Status;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What each step of a model costs its outputs, and the mode that it runs in. All bits are end to end.
 *
 * @param predicted the bits that the steps' costs add up to
 * @param kept the bits of one more run, of the whole plan
 */
public record ModePlan(String model, double bits, List<Step> steps, double predicted, double kept, List<String> notes) {
    /** The bits are those that the outputs keep with only this step in each of its ways. */
    public record Step(String name, String mode, boolean isCheap, double shareOfWork, Map<String, Double> bitsAlone) {
        /** In its own mode where that is a cheap one, and otherwise in the cheapest. */
        public Map.Entry<String, Double> shown() {
            return bitsAlone.entrySet().stream()
                    .filter(each -> !isCheap || each.getKey().equals(mode))
                    .findFirst()
                    .orElse(Map.entry(mode, Double.NaN));
        }
    }

    public static double bitsOf(double error) {
        return Math.max(0, Math.min(FloatFormat.FP64.bits(), -Math.log(error) / Math.log(2)));
    }

    /** The same with more notes, which come first. */
    public ModePlan noting(List<String> more) {
        return new ModePlan(
                model,
                bits,
                steps,
                predicted,
                kept,
                Stream.concat(more.stream(), notes.stream()).toList());
    }

    public boolean isMet() {
        return kept >= bits;
    }

    private String summary() {
        List<Step> cheap = steps.stream().filter(Step::isCheap).toList();
        String ofWhole =
                model + " keeps " + Text.fixed(kept, 2) + " bits end to end, " + (isMet() ? "where " : "and not the ")
                        + Text.digits(bits, 3)
                        + (isMet() ? " are asked for" : " asked for");
        if (steps.isEmpty()) {
            return ofWhole + ".";
        }
        return ofWhole + ", with " + cheap.size() + " of "
                + Text.count(steps.size(), "product") + " cheap, which do "
                + Text.percent(cheap.stream().mapToDouble(Step::shareOfWork).sum())
                + " of the work. Their separate costs predicted " + Text.fixed(predicted, 2) + ".";
    }

    /** The whole, and then each step. */
    public List<Entry> entries() {
        Function<String, Entry.Builder> entry = name -> new Entry.Builder(Kind.PLAN, model, "", name)
                .from(new Provenance(Origin.EMULATED, "operands rounded on this CPU"));
        Entry.Builder whole = entry.apply("").fact(Fact.SUMMARY, summary()).notes(notes);
        return Stream.concat(
                        Stream.of((isMet() ? whole : whole.finding(Finding.Cause.OVER_BUDGET.says(summary()))).build()),
                        steps.stream()
                                .map(step -> entry.apply(step.name)
                                        .fact(Fact.PLANNED, step.mode)
                                        .fact(Fact.MEASURED, step.shown().getKey())
                                        .figure(
                                                Figure.EFFECTIVE_BITS,
                                                step.shown().getValue())
                                        .figure(Figure.GEMM_SHARE, step.shareOfWork)
                                        .build()))
                .toList();
    }

    public Map<String, Object> json() {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("status", (isMet() ? Status.PASSED : Status.FAILED).toString());
        json.putAll(new TreeMap<>(Map.of(
                "origin",
                Origin.EMULATED.toString(),
                "bits",
                bits,
                "predictedBits",
                predicted,
                "confirmedBits",
                kept)));
        json.put(
                "plan",
                steps.stream()
                        .collect(Collectors.toMap(Step::name, Step::mode, (one, other) -> one, LinkedHashMap::new)));
        json.put(
                "bitsAlone",
                steps.stream()
                        .collect(Collectors.toMap(
                                Step::name, Step::bitsAlone, (one, other) -> one, LinkedHashMap::new)));
        json.put("notes", notes);
        return json;
    }

    @Override
    public String toString() {
        String ofNotes = notes.stream().map(note -> "Note: " + note + "\n").collect(Collectors.joining());
        return (steps.isEmpty() ? "" : table() + "\n") + ofNotes + "\n" + summary();
    }

    private String table() {
        List<String> ways = steps.stream()
                .flatMap(step -> step.bitsAlone.keySet().stream())
                .distinct()
                .toList();
        Stream<List<String>> header = Stream.of(
                Stream.concat(Stream.of("node", "plan", "work"), ways.stream().map(way -> "bits if alone in " + way))
                        .toList());
        return Text.table(
                Stream.concat(
                                header,
                                steps.stream()
                                        .map(step -> Stream.concat(
                                                        Stream.of(
                                                                step.name,
                                                                step.mode,
                                                                Text.fixed(100 * step.shareOfWork, 1) + "%"),
                                                        step.bitsAlone.values().stream()
                                                                .map(alone -> Text.fixed(alone, 1)))
                                                .toList()))
                        .toList(),
                Set.copyOf(IntStream.range(2, 3 + ways.size()).boxed().toList()));
    }
}
