package dev.gemmguard.suite.internal.check;

import dev.gemmguard.contract.Contract;
import dev.gemmguard.contract.internal.Clause;
import dev.gemmguard.contract.internal.Examined;
import dev.gemmguard.contract.internal.Examiner;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import java.util.function.UnaryOperator;

/** A contract's results as entries. */
public final class ContractCheck {
    private ContractCheck() {}

    /** Runs one check of a kernel that was handed over in Java. */
    public static Entry run(String subject, Contract contract, String check) {
        Examiner examiner = Handles.open(contract);
        Recipe mode = examiner.mode();
        String inMode = mode.equals(Presets.FP32)
                ? ""
                : ".inMode("
                        + (mode.isPreset()
                                ? Handles.wrap(DeclaredMode.class, mode)
                                        .preset()
                                        .name()
                                : "DeclaredMode.parse(\"" + mode + "\")")
                        + ")";
        return describe(
                new Entry.Builder(Kind.CONTRACT, subject, mode.toString(), check).from(examiner.provenance()),
                examiner.examine(Clause.named(check)),
                failing -> "Contract.of(gemm)" + inMode + ".replay(\"" + failing + "\")");
    }

    /** The function spells the replay of a failing case. */
    public static Entry describe(Entry.Builder entry, Examined result, UnaryOperator<String> replay) {
        result.failingCase()
                .ifPresent(failing -> entry.fact(Fact.FAILING_CASE, failing).rerun(replay.apply(failing)));
        return switch (result.outcome()) {
            case PASSED -> entry.note(result.message()).build();
            case FAILED ->
                entry.finding(Finding.Cause.CONTRACT.says(result.message())).build();
            default -> entry.skipped(result.outcome(), result.message()).build();
        };
    }
}
