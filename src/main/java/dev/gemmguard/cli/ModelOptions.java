package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.internal.Text;
import dev.gemmguard.suite.internal.files.FileDecoder;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.suite.internal.files.FileOperation;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that name a model and its inputs. */
final class ModelOptions {
    @Option(
            names = "--model",
            paramLabel = "MODEL",
            order = 5,
            description =
                    "An ONNX or GGUF file, or a folder with config.json and safetensors, in place of a single operation.")
    @Nullable
    Path model;

    @Option(
            names = "--input",
            paramLabel = "NAME=FILE",
            order = 6,
            description = "One of the model's inputs. Repeat it for each.")
    private List<String> inputs = new ArrayList<>();

    /** Empty without {@code --model}. With no results named, they are the model's own outputs. */
    Optional<FileOperation> read(List<String> results, List<String> positional, Progress progress) {
        if (model == null ? !inputs.isEmpty() || !results.isEmpty() : !positional.isEmpty()) {
            throw new GemmGuardException(
                    model == null
                            ? "NAME=FILE needs --model"
                            : "with --model, give each file as NAME=FILE after its option, and not "
                                    + Text.quote(positional.get(0)));
        }
        return Optional.ofNullable(model)
                .map(file -> Decoder.liesAt(file)
                        ? FileDecoder.read(
                                file, side(inputs, 0), side(results, 0), step -> progress.doing("running " + step))
                        : FileModel.read(file, side(inputs, 0), side(results, 0)));
    }

    /** The inputs' files, and then the results'. */
    List<String> files(List<String> results) {
        return side(Stream.concat(inputs.stream(), results.stream()).toList(), 1);
    }

    private static List<String> side(List<String> pairs, int side) {
        return pairs.stream()
                .map(pair -> {
                    if (!pair.matches("(?s)[^=]+=.+")) {
                        throw new GemmGuardException(Text.quote(pair) + " is not of the form NAME=FILE");
                    }
                    return pair.split("=", 2)[side];
                })
                .toList();
    }
}
