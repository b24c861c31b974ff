package dev.gemmguard.suite.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Holds measured arithmetic to the declared mode. */
public final class ProbeCheck {
    /** Large and aligned, so that a library which is allowed to use tensor cores will. */
    private static final Shape ALIGNED = Shape.of(1024, 1024, 1024);

    private ProbeCheck() {}

    static String name(Operation operation) {
        return "probe-" + operation;
    }

    public static Entry run(Subject subject, Operation operation) {
        return run(subject, name(operation), operation);
    }

    static Entry run(Subject subject, String name, Operation operation) {
        return run(subject, subject.entry(Kind.PROBE, name), operation);
    }

    private static Entry run(Subject subject, Entry.Builder entry, Operation operation) {
        try {
            return describe(entry, subject.mode, subject.probe(operation)).build();
        } catch (Subjects.Misbehaved e) {
            return entry.finding(String.valueOf(e.getMessage())).build();
        }
    }

    public static Entry.Builder describe(Entry.Builder entry, PrecisionMode declared, Measured measured) {
        entry.fact(Entry.MEASURED, measured.name()).fact("summary", measured.summary());
        if (!measured.isWithin(declared)) {
            entry.finding(headline(declared, measured));
            measured.evidence()
                    .forEach((property, value) -> entry.diagnosis(List.of("Measured " + property + ": " + value)));
        } else if (!measured.mayBe(declared)) {
            entry.warning(declared + " did not engage"
                    + (measured.mode().isPresent()
                            ? ": it ran as " + measured.name() + ", which is more precise"
                            : " everywhere: " + measured.summary()));
        } else if (measured.truncatesInputs()) {
            entry.warning(
                    "the inputs are truncated, not rounded to nearest, which fails the budget unless the profile has accept-truncation");
        }
        return entry.notes(measured.limits());
    }

    private static Entry describeAt(Subject subject, Operation shape) {
        return run(subject, subject.entry(Kind.PROBE, "audit").note("probed at " + shape), shape);
    }

    static String headline(PrecisionMode declared, Measured measured) {
        return "declared " + declared + ", ran " + measured.name()
                + (measured.mode().isPresent() ? "" : " arithmetic") + ": " + measured.summary();
    }

    /** Probes at the given shapes and an aligned one, and trusts a clean result only if the control shows TF32 at one of them. */
    public static Entry audit(Subject subject, Gemm control, List<? extends Operation> given) {
        return audit(subject, control, given, ALIGNED);
    }

    public static Entry audit(Subject subject, Gemm control, List<? extends Operation> given, Shape aligned) {
        List<Operation> shapes = Stream.<Operation>concat(given.stream(), Stream.of(aligned))
                .distinct()
                .toList();
        Optional<Entry> failure = shapes.stream()
                .map(shape -> describeAt(subject, shape))
                .filter(Entry::failed)
                .findFirst();
        if (failure.isPresent()) {
            return failure.get();
        }
        Entry.Builder entry = describe(subject.entry(Kind.PROBE, "audit"), subject.mode, subject.probe(aligned));
        Optional<Operation> engaged = shapes.stream()
                .filter(shape -> Prober.measure(control, shape).mayBe(PrecisionMode.TF32))
                .findFirst();
        return (engaged.isEmpty()
                        ? entry.skipped("no TF32 was found at " + shapes
                                + ", but the control did not use it either, so this shows nothing about the defaults")
                        : entry.note("no TF32 at " + shapes + "; the control did use it at " + engaged.get()))
                .build();
    }
}
