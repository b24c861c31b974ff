package dev.gemmguard.operation.internal.table;

import dev.gemmguard.operation.internal.Computation;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** All that the fronts know of one operation: its names, its options, and how it is built from shapes. */
public record OperationRow(List<Option<?>> options, TextForm text, Optional<TensorForm> tensors) {
    /**
     * The operation as a layer's text, such as {@code linear:4x16:8,bias}.
     *
     * @param form its sizes, with an example
     * @param fields the most sizes that follow its name
     * @param standard what its name stands for where no sizes follow; none if it needs them
     */
    public record TextForm(
            String name,
            String form,
            int fields,
            BiFunction<SizeFields, Options, Computation> build,
            Function<Options, List<StandardCase>> standard) {
        TextForm(String name, String form, int fields, BiFunction<SizeFields, Options, Computation> build) {
            this(name, form, fields, build, options -> List.of());
        }
    }

    /**
     * Sizes as a layer's text has them. Without a kind of data, it stands for every kind that the operation has.
     *
     * @param isShort whether its rows are shorter than those of any kind but edges
     */
    public record StandardCase(String sizes, Optional<String> kind, boolean isThorough, boolean isShort) {
        StandardCase(String sizes, Optional<String> kind) {
            this(sizes, kind, true, false);
        }

        static List<StandardCase> ofEveryKind(String... sizes) {
            return Stream.of(sizes)
                    .map(each -> new StandardCase(each, Optional.empty()))
                    .toList();
        }
    }

    /**
     * The operation as {@code compare --op} and Python give it, where the tensors' shapes say its sizes.
     *
     * @param needsMode whether the command line asks for a mode, because the files' types say too little of the arithmetic
     * @param advice what to try where the shapes do not fit; it may be empty
     */
    public record TensorForm(
            String name,
            List<String> operands,
            List<String> results,
            Function<InputTensors, Computation> build,
            boolean needsMode,
            String advice) {}

    /** The row of an operation that its inputs' sizes and its options describe in the same way for every front. */
    static OperationRow ofSizes(
            String name,
            List<String> operands,
            List<String> results,
            List<Option<?>> options,
            BiFunction<List<List<Integer>>, Options, Computation> build,
            List<StandardCase> standard) {
        int added = (int) options.stream()
                .filter(option -> option.takes() == Option.Takes.TENSOR)
                .count();
        return new OperationRow(
                options,
                new TextForm(
                        name,
                        name + ":SIZES, such as " + name + ":" + standard.get(0).sizes(),
                        operands.size() + added,
                        (fields, given) -> build.apply(fields.all(), given),
                        unused -> standard),
                Optional.of(new TensorForm(
                        name,
                        operands,
                        results,
                        inputs -> build.apply(inputs.sizesOfRows(), inputs.options()),
                        false,
                        "")));
    }

    public TensorForm tensorForm() {
        return tensors.orElseThrow();
    }

    public List<Option<?>> optionsIn(Option.Front front) {
        return options.stream()
                .filter(option -> option.front() == Option.Front.ANY || option.front() == front)
                .toList();
    }

    /** Checks the options' names and values. */
    public Options read(Option.Front front, Map<String, String> given) {
        return new Options(
                front == Option.Front.TEXT ? text.name() : tensorForm().name(), optionsIn(front), given);
    }
}
