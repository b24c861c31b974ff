package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.Operations;
import dev.gemmguard.operation.internal.table.Option;
import dev.gemmguard.suite.internal.files.FileLayer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** The flags that say which operation some files belong to. They come from the table of operations. */
final class LayerOptions {
    /** Where the table's flags stand in the help. */
    private static final int ORDER = 11;

    @CommandLine.Option(
            names = "--op",
            paramLabel = "OP",
            order = 10,
            completionCandidates = OperationNames.class,
            description =
                    "One of ${COMPLETION-CANDIDATES}. matmul, the default, broadcasts as NumPy does; linear takes B as n by k.")
    private String operation = "matmul";

    @Mixin
    private ScaleOptions scaleOptions = new ScaleOptions();

    static final class OperationNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Operations.OF_TENSORS.stream()
                    .map(row -> row.tensorForm().name())
                    .iterator();
        }
    }

    /** Picocli calls this with the command that has these options, which gets a flag for each option in the table. */
    @CommandLine.Spec(CommandLine.Spec.Target.MIXEE)
    void addFlagsTo(CommandSpec command) {
        allOptions().forEach(option -> command.addOption(flag(option)));
    }

    private static List<Option<?>> allOptions() {
        return Operations.OF_TENSORS.stream()
                .flatMap(row -> row.optionsIn(Option.Front.TENSORS).stream())
                .distinct()
                .toList();
    }

    /** The names of the operations that have it. */
    private static String owners(Option<?> option) {
        return Operations.OF_TENSORS.stream()
                .filter(row -> row.options().contains(option))
                .map(row -> row.tensorForm().name())
                .collect(Collectors.joining(", "));
    }

    private static OptionSpec flag(Option<?> option) {
        OptionSpec.Builder flag = OptionSpec.builder("--" + option.name())
                .order(ORDER)
                .description("For " + owners(option) + ": " + option.help());
        return option.takes() == Option.Takes.NOTHING
                ? flag.type(boolean.class).initialValue(false).build()
                : flag.type(String.class).paramLabel(option.label()).build();
    }

    private static Optional<String> value(ParseResult parsed, Option<?> option) {
        return Optional.ofNullable(parsed.matchedOption("--" + option.name()))
                .map(flag -> String.valueOf(flag.<Object>getValue()));
    }

    FileLayer layer(ParseResult parsed) {
        OperationRow row = Operations.ofTensors(operation);
        Map<String, String> given = new HashMap<>();
        for (Option<?> option : allOptions()) {
            value(parsed, option).ifPresent(value -> {
                if (!row.options().contains(option)) {
                    throw new GemmGuardException("--op " + row.tensorForm().name() + " takes no --" + option.name()
                            + ", which is for " + owners(option));
                }
                // A tensor's value is its file, which goes among the others.
                given.put(option.name(), option.takes() == Option.Takes.TENSOR ? "" : value);
            });
        }
        return FileLayer.of(row, given, scaleOptions.scales());
    }

    /** The operands, any files that options name, and last the results. */
    static List<String> files(FileLayer layer, ParseResult parsed, List<String> named) {
        List<String> operands = layer.row().tensorForm().operands();
        List<String> wanted = new ArrayList<>(operands);
        wanted.addAll(layer.row().tensorForm().results());
        if (named.size() != wanted.size()) {
            throw new GemmGuardException("--op " + layer + " takes the files "
                    + String.join(" ", wanted).toUpperCase(Locale.ROOT) + ", but got " + named.size()
                    + (named.size() == 4 && !parsed.hasMatchedOption("--op") ? "; is it --op attention?" : ""));
        }
        List<String> files = new ArrayList<>(named);
        files.addAll(
                operands.size(),
                layer.options().inputs().stream()
                        .map(input -> value(parsed, input).orElseThrow())
                        .toList());
        return files;
    }

    static void requireNone(ParseResult parsed) {
        List<String> flags = new ArrayList<>(List.of("--op", "--explain", "--a-scale", "--b-scale"));
        allOptions().forEach(option -> flags.add("--" + option.name()));
        for (String flag : flags) {
            if (parsed.hasMatchedOption(flag)) {
                throw new GemmGuardException("a model states its own operation, so --model takes no " + flag);
            }
        }
    }
}
