package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.files.FileQuantisation;
import dev.gemmguard.tensor.internal.Sizes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "quantise",
        aliases = "quantize",
        description = {
            "Quantises a tensor and reports the loss, or checks someone else's codes and scales against their source.",
            "Blocks run along the last dimension."
        })
@SuppressWarnings("NullAway.Init")
final class QuantiseCommand extends BaseCommand {
    @Parameters(paramLabel = "SOURCE", description = "The unquantised tensor.")
    private String source;

    @Option(
            names = "--format",
            paramLabel = "F",
            description = "Such as e4m3/row, int4/1x128, mxfp4, nvfp4 or q8_0, and any scale rule, as in mxfp8/rceil.")
    private @Nullable Scheme format;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "Write it as .safetensors or .gguf, or its dequantised values as .npy.")
    private @Nullable Path output;

    @Option(
            names = "--name",
            paramLabel = "LAYER",
            description = "The layer's name in that file. Default: ${DEFAULT-VALUE}.")
    private String name = "layer";

    @Option(
            names = "--check",
            paramLabel = "FILE",
            description =
                    "Someone else's quantisation of the source: a checkpoint's layer, or codes with --check-scale.")
    private @Nullable String check;

    @Option(names = "--check-scale", paramLabel = "FILE", description = "The multipliers of those codes.")
    private @Nullable String scale;

    @Option(
            names = "--check-block",
            paramLabel = "RxC",
            description = "The rows and columns that share one, where the shapes leave that open.")
    private @Nullable String block;

    private FileQuantisation quantise() {
        if (check != null && output == null) {
            return FileQuantisation.check(
                    source, check, ScaleOptions.of("check", scale, block), Optional.ofNullable(format));
        }
        if (format == null || check != null || scale != null || block != null) {
            throw new GemmGuardException(
                    "give --format to quantise, with -o to write the result; or --check, with any scales, to check one");
        }

        return FileQuantisation.make(source, format);
    }

    @Override
    List<Path> outputs() {
        return Stream.ofNullable(output).toList();
    }

    @Override
    Output run(Progress progress) {
        progress.doing("quantising " + source);
        FileQuantisation done = quantise();
        Optional.ofNullable(output).ifPresent(file -> done.write(file, name));
        List<String> rules = done.rules().stream().map(Object::toString).toList();
        var loss = done.loss();
        Map<String, Object> json = document();
        json.putAll(new TreeMap<>(Map.of(
                "status",
                done.entry().status().toString(),
                "format",
                done.scheme().name(),
                "shape",
                done.sizes(),
                "scaleRules",
                rules,
                "findings",
                done.entry().findings(),
                "notes",
                done.entry().notes(),
                "figures",
                new TreeMap<>(Map.of(
                        "normwise",
                        loss.normwise(),
                        "maxAbsolute",
                        loss.maxAbsolute(),
                        "clipped",
                        loss.clipped(),
                        "vanished",
                        loss.vanished())))));
        String table = Text.table(
                List.of(
                        List.of("format", done.scheme().name() + ", " + Sizes.spell(done.sizes())),
                        List.of("scale rule", rules.isEmpty() ? "none that is known" : String.join(" or ", rules)),
                        List.of("relative RMS loss", Text.sci(loss.normwise())),
                        List.of("max absolute loss", Text.sci(loss.maxAbsolute())),
                        List.of("clipped", Text.count(loss.clipped(), "value")),
                        List.of("rounded to zero", Text.count(loss.vanished(), "value"))),
                Set.of());
        return new Output(
                Policy.exitCode(List.of(done.entry()), true),
                table
                        + (check != null
                                ? "\n" + done.entry().toString().replaceFirst("^budget", "check") + "\n"
                                : output != null ? "\nWrote " + output + ".\n" : ""),
                json);
    }
}
