package dev.gemmguard.suite.internal;

import dev.gemmguard.contract.Contract;
import java.util.function.UnaryOperator;

/** A contract's result as an entry. */
public final class ContractCheck {
    private ContractCheck() {}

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
