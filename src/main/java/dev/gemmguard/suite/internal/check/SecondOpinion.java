package dev.gemmguard.suite.internal.check;

import dev.gemmguard.accuracy.internal.fingerprint.Fingerprint;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Asks the kernel itself what a case's data leaves open: by a probe where one applies, and otherwise by calling it again. */
final class SecondOpinion {
    private final Entry.Builder entry;
    private final Subject subject;
    private final Problem problem;
    private final Judgement judgement;
    private final Tolerance tolerance;
    private final Optional<Fingerprint.Doubt> doubt;

    SecondOpinion(Entry.Builder entry, Subject subject, Problem problem, Judgement judgement, Tolerance tolerance) {
        this.entry = entry;
        this.subject = subject;
        this.problem = problem;
        this.judgement = judgement;
        this.tolerance = tolerance;
        doubt = judgement.verdict() instanceof Judgement.Passed
                ? judgement.fingerprint().open()
                : Optional.empty();
    }

    /** The case's findings, with what the kernel adds to them. */
    List<Finding> findings(Dense result) {
        boolean mayCall = subject.isCallable() && tolerance.allowsProbe();
        Optional<Measured> measured = mayCall ? probe() : Optional.empty();
        if (measured.isPresent() && bearsOnCase(measured.get())) {
            ProbeCheck.name(entry, measured.get());
            return Stream.concat(
                            Stream.of(new ProbeCheck.RanCoarser(subject.mode, measured.get())),
                            judgement.findings().stream()
                                    .filter(finding -> finding.cause() != Finding.Cause.ARITHMETIC))
                    .toList();
        }
        if (judgement.hasNoFinding()) {
            measured.ifPresent(found -> ProbeCheck.name(entry, found));
        }
        if (doubt.isEmpty()) {
            return judgement.findings();
        }
        Fingerprint.Doubt open = doubt.get();
        if (measured.isPresent() && open.isOfRounding()) {
            entry.note(open.text() + ", so the probe decided: it measured "
                            + measured.get().declaration().orElseThrow())
                    .fact(Fact.DECIDED_BY, "probe");
            return List.of();
        }
        Optional<Judgement.Verdict> answer =
                mayCall ? Retest.of(subject, problem, result, judgement.fingerprint(), tolerance) : Optional.empty();
        answer.ifPresentOrElse(found -> describe(open, found), () -> leaveOpen(open));
        return answer.map(Judgement.Verdict::findings).orElse(List.of());
    }

    private Optional<Measured> probe() {
        if (!(problem.computation instanceof Lowering lowering)
                || !lowering.isProbeable()
                || subject.mode.quantises()
                || subject.mode.isInteger()
                || problem.inputs.stream().anyMatch(Scaled.class::isInstance)
                || subject.mode.algorithm() != Recipe.Algorithm.DIRECT
                || (judgement.hasNoFinding() && !judgement.fingerprint().needsProbe())) {
            return Optional.empty();
        }
        try {
            return Optional.of(subject.probe(lowering))
                    .filter(measured -> measured.floor().isPresent());
        } catch (Subjects.Misbehaved e) {
            // A kernel may refuse the probe's extreme values, which is no fault on this case.
            entry.note("the probe could not run: " + e.getMessage());
            return Optional.empty();
        }
    }

    /** The probe runs on data of its own, so a loss that it finds counts only if it would have changed this case's result. */
    private boolean bearsOnCase(Measured measured) {
        return !measured.isWithin(subject.mode)
                && judgement.fingerprint().isChangedBy(measured.floor().orElseThrow(), subject.mode);
    }

    private void describe(Fingerprint.Doubt open, Judgement.Verdict answer) {
        entry.fact(Fact.DECIDED_BY, "retest");
        entry.note(open.text() + ", so the kernel was called again on normal values, "
                + (answer.findings().isEmpty() ? "and passed there too" : "and the findings are from that call"));
        if (answer instanceof Judgement.Failed failed) {
            AccuracyCheck.name(entry, failed.diagnosis());
        }
    }

    private void leaveOpen(Fingerprint.Doubt open) {
        if (open.weight() == Fingerprint.Doubt.Weight.HARMLESS) {
            entry.note(open.text() + "; that costs this result no more than " + subject.mode + " may");
        } else if (open.weight() == Fingerprint.Doubt.Weight.LIKELY) {
            entry.skipped(
                    Outcome.UNDECIDED,
                    open.text() + (open.isOfRounding() ? ", and the result is nearer to that" : "")
                            + ". A larger result, or one that cancels less, would tell");
        } else {
            entry.warning(open.text()
                    + (subject.isCallable()
                            ? ", and the kernel could not be asked on other data"
                            : "; a larger result or a probe of the code would tell"));
        }
    }
}
