package dev.gemmguard.suite.internal;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.MatrixFile;
import dev.gemmguard.tensor.internal.io.Npy;
import dev.gemmguard.tensor.internal.io.Stored;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A product of two files as a card would compute it, written to a third. */
public record FileEmulation(String shape, String result, List<String> notes) {
    public static FileEmulation run(
            Card card, DeclaredMode declared, String a, String b, Optional<String> seed, Path output) {
        Recipe mode = Handles.open(declared);
        Emulator emulator = new Emulator(card, mode);
        FileCheck.Operands operands = FileCheck.Operands.of(
                MatrixFile.open(a).load(), MatrixFile.open(b).load());
        Lowering shape = operands.shape();
        Memory.require(
                mode.storage().width()
                        / 8
                        * ((3L + Math.max(mode.a().terms(), mode.b().terms())) * shape.elements()
                                + 2L * Size.of(shape.resultSizes()).elements()),
                "emulating " + shape);
        Dense result = seed.map(file -> emulator.product(
                        operands.a(),
                        operands.b(),
                        operands.likeProduct(MatrixFile.open(file).load())))
                .orElseGet(() -> emulator.product(operands.a(), operands.b()));
        Npy.write(output, result, shape.resultSizes());
        return new FileEmulation(
                shape.toString(),
                result.toString(),
                Stream.concat(overflow(operands.left(), mode.a(), mode), overflow(operands.right(), mode.b(), mode))
                        .toList());
    }

    private static Stream<String> overflow(Stored operand, Input input, Recipe mode) {
        return operand.values()
                                .find(value ->
                                        Double.isFinite(value) && !Double.isFinite(input.keep(value, mode.rounding())))
                        < 0
                ? Stream.empty()
                : Stream.of(
                        operand.label() + " has values beyond the range of " + mode + ", which give NaN or infinity");
    }
}
