package dev.gemmguard.suite.internal.check;

import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.probe.internal.Prober;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Holds measured arithmetic to the declared mode. */
public final class ProbeCheck {
    /** Large and aligned, so that a library which is allowed to use tensor cores will. */
    private static final Lowering ALIGNED = Lowering.plain(1024, 1024, 1024);

    private ProbeCheck() {}

    public static String name(Lowering operation) {
        return "probe-" + operation;
    }

    public static Entry run(Subject subject, Lowering operation) {
        return run(subject, name(operation), operation);
    }

    public static Entry run(Subject subject, String name, Lowering operation) {
        return run(subject, subject.entry(Kind.PROBE, name), operation);
    }

    private static Entry run(Subject subject, Entry.Builder entry, Lowering operation) {
        try {
            return describe(entry, subject.mode, subject.probe(operation)).build();
        } catch (Subjects.Misbehaved e) {
            return entry.finding(Finding.Cause.MISBEHAVED.says(String.valueOf(e.getMessage())))
                    .build();
        }
    }

    public static Entry.Builder describe(Entry.Builder entry, Recipe declared, Measured measured) {
        name(entry, measured).fact(Fact.SUMMARY, measured.summary());
        if (!measured.isWithin(declared)) {
            entry.finding(new RanCoarser(declared, measured));
            entry.diagnosis(List.of(measured.evidence().entrySet().stream()
                    .map(each -> each.getKey() + ": " + each.getValue())
                    .collect(Collectors.joining("; ", "Measured ", "."))));
        } else if (!measured.mayBe(declared)) {
            entry.warning(declared + " did not engage"
                    + (measured.preset().isPresent()
                            ? ": it ran as " + measured.name() + ", which is more precise"
                            : " everywhere: " + measured.summary()));
        } else if (measured.truncatesInputs() && declared.rounding() != Rounding.TRUNCATE) {
            entry.warning(
                    "the inputs are truncated, not rounded to nearest, which fails the budget unless the profile has accept-truncation");
        }
        return entry.notes(measured.limits());
    }

    private static Entry describeAt(Subject subject, Lowering shape) {
        return run(subject, subject.entry(Kind.PROBE, "audit").note("probed at " + shape), shape);
    }

    public static Entry.Builder name(Entry.Builder entry, Measured measured) {
        measured.declaration().ifPresent(mode -> entry.fact(Fact.DECLARATION, mode));
        return entry.fact(Fact.MEASURED, measured.name());
    }

    /** The probe found arithmetic that the declared mode does not cover. */
    record RanCoarser(Recipe declared, Measured measured) implements Finding {
        @Override
        public Cause cause() {
            return measured.floor().isPresent() ? Cause.ARITHMETIC : Cause.WRONG_RESULT;
        }

        @Override
        public String text() {
            return "declared " + declared + ", ran "
                    + measured.declaration().map(Recipe::toString).orElse(measured.name() + " arithmetic") + ": "
                    + measured.summary();
        }
    }

    /** Probes at the given shapes and an aligned one, and trusts a clean result only if the control shows TF32 at one of them. */
    public static Entry audit(Subject subject, Kernel control, List<? extends Lowering> given) {
        return audit(subject, control, given, ALIGNED);
    }

    public static Entry audit(Subject subject, Kernel control, List<? extends Lowering> given, Lowering aligned) {
        List<Lowering> shapes = Stream.<Lowering>concat(given.stream(), Stream.of(aligned))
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
        Optional<Lowering> engaged = shapes.stream()
                .filter(shape -> Prober.measure(control, shape).mayBe(Presets.TF32))
                .findFirst();
        return (engaged.isEmpty()
                        ? entry.skipped(
                                Outcome.UNDECIDED,
                                "no TF32 was found at " + shapes
                                        + ", but the control did not use it either, so this shows nothing about the defaults")
                        : entry.note("no TF32 at " + shapes + "; the control did use it at " + engaged.get()))
                .build();
    }
}
