package dev.gemmguard.suite.internal.check;

import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** Runs a few checks for the JIT compiler's sake, so that a long-lived JVM's first answers are quick too. */
public final class WarmUp {
    private static final int ROUNDS = 24;

    private WarmUp() {}

    public static void run() {
        Lowering product = Lowering.plain(32, 32, 64);
        for (int round = 0; round < ROUNDS; round++) {
            Session session = new Session(Settings.USUAL, new Ledger());
            for (Recipe mode : List.of(Presets.FP32, Recipe.parse("bf16-out16"))) {
                Case workload = Case.seeded("normal", product, round);
                List<Dense> inputs = session.problem(workload, mode).inputs;
                AccuracyCheck.of(
                        session,
                        Subject.recorded("", mode, Commands.NONE),
                        workload,
                        new Emulator(Card.H100, mode).product(inputs.get(0), inputs.get(1)));
            }
        }
    }
}
