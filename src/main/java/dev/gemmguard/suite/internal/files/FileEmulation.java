package dev.gemmguard.suite.internal.files;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.MatrixPair;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Npy;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A product of two files as a card would compute it, written to a third. */
public record FileEmulation(
        String shape, String result, List<String> notes, String mode, boolean confirmed, String model) {
    public static FileEmulation run(
            Card card,
            DeclaredMode declared,
            int splits,
            List<String> files,
            List<FileScales> scales,
            Optional<String> seed,
            Path output) {
        Recipe mode = Handles.open(declared);
        Emulator emulator = new Emulator(card, mode, splits);
        MatrixPair operands = MatrixPair.of(
                TensorFiles.open(files.get(0)).load(),
                TensorFiles.open(files.get(1)).load());
        Dense a = scales.get(0).apply(operands.a(), operands.left().label(), true);
        Dense b = scales.get(1).apply(operands.b(), operands.right().label(), false);
        Lowering shape = operands.shape();
        Memory.require(
                mode.storage().width()
                        / 8
                        * ((3L + Math.max(mode.a().terms(), mode.b().terms())) * shape.elements()
                                + 2L * Size.of(shape.resultSizes()).elements()),
                "emulating " + shape);
        Dense result = seed.map(file -> emulator.product(
                        a, b, operands.likeProduct(TensorFiles.open(file).load())))
                .orElseGet(() -> emulator.product(a, b));
        Npy.write(output, result, shape.resultSizes());
        return new FileEmulation(
                shape.toString(),
                result.toString(),
                Stream.of(
                                overflow(operands.left().label(), a, mode.a(), mode),
                                overflow(operands.right().label(), b, mode.b(), mode),
                                Stream.of(
                                                "no recording shows how scales per row or per block are applied; here their product is rounded, and joins the sum in a fused multiply-add")
                                        .filter(unused ->
                                                Stream.of(emulator.converted(a, true), emulator.converted(b, false))
                                                                .anyMatch(each -> each instanceof Scaled scaled
                                                                        && scaled.scaling()
                                                                                        .scales()
                                                                                        .size()
                                                                                > 1)
                                                        && card != Card.B200_NATIVE))
                        .flatMap(notes -> notes)
                        .toList(),
                emulator.mode().toString(),
                emulator.isConfirmed(),
                emulator.provenance().details());
    }

    private static Stream<String> overflow(String label, Dense operand, Input input, Recipe mode) {
        return input.isQuantised()
                        || operand instanceof Scaled
                        || operand.find(value ->
                                        Double.isFinite(value) && !Double.isFinite(input.keep(value, mode.rounding())))
                                < 0
                ? Stream.empty()
                : Stream.of(label + " has values beyond the range of " + mode + ", which "
                        + (input.format().hasInfinity() ? "give NaN or infinity" : "saturate, as on the cards"));
    }
}
