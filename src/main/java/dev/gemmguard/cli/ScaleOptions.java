package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.suite.internal.files.FileScales;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for operands that are codes, with their scales in other files. */
final class ScaleOptions {
    @Option(
            names = "--a-scale",
            paramLabel = "FILE",
            order = 24,
            description = "Multipliers for A: one, or one for each row or block.")
    private @Nullable String scaleOfA;

    @Option(names = "--b-scale", paramLabel = "FILE", order = 25, description = "The same for B, as it is stored.")
    private @Nullable String scaleOfB;

    @Option(
            names = "--a-block",
            paramLabel = "RxC",
            order = 26,
            description = "The rows and columns of A that share a scale, where the shapes leave that open.")
    private @Nullable String blockOfA;

    @Option(names = "--b-block", paramLabel = "RxC", order = 27, description = "The same for B.")
    private @Nullable String blockOfB;

    List<FileScales> scales() {
        return List.of(of("a", scaleOfA, blockOfA), of("b", scaleOfB, blockOfB));
    }

    static FileScales of(String operand, @Nullable String file, @Nullable String block) {
        if (block != null && (file == null || Size.parse(block).isEmpty())) {
            throw new GemmGuardException(
                    "--" + operand + "-block takes rows and columns, such as 1x128, and needs --" + operand + "-scale");
        }
        return new FileScales(
                operand,
                Optional.ofNullable(file).map(TensorFiles::open),
                Optional.ofNullable(block).flatMap(Size::parse));
    }
}
