package dev.gemmguard.suite.internal;

import dev.gemmguard.backend.internal.Traceable;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.contract.internal.Outcome;
import dev.gemmguard.precision.PrecisionMode;
import java.util.function.UnaryOperator;

/** A contract's result as an entry. */
public final class ContractCheck {
    private ContractCheck() {}

    /** For a kernel that was handed over in Java, without its back end. */
    public static Entry describe(String subject, Contract.Result result) {
        Outcome outcome = (Outcome) result;
        Traceable source = Traceable.of(outcome.kernel().kernel());
        return describe(
                new Entry.Builder(Kind.CONTRACT, subject, outcome.mode().toString(), result.check())
                        .from(source.origin(), source.details()),
                result,
                failing -> "Contract.of(gemm)"
                        + (outcome.mode() == PrecisionMode.FP32
                                ? ""
                                : ".inMode(" + outcome.mode().name() + ")") + ".replay(\"" + failing + "\")");
    }

    /** The function spells the replay of a failing case. */
    public static Entry describe(Entry.Builder entry, Contract.Result result, UnaryOperator<String> replay) {
        result.failingCase()
                .ifPresent(failing -> entry.fact("failingCase", failing).rerun(replay.apply(failing)));
        return switch (result.status()) {
            case PASSED -> entry.note(result.message()).build();
            case FAILED -> entry.finding(result.message()).build();
            case SKIPPED -> entry.skipped(result.message()).build();
        };
    }
}
