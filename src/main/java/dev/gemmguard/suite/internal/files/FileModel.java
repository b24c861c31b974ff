package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.onnx.OnnxFile;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A model whose files are the named inputs, and then the named results.
 *
 * @param isChained whether each result is judged against the given results before it
 */
public record FileModel(String name, Program program, List<String> inputs, List<String> results, boolean isChained)
        implements FileOperation {
    public FileModel {
        requireDistinct(inputs, results);
    }

    static void requireDistinct(List<String> inputs, List<String> results) {
        Stream.of(inputs, results)
                .flatMap(names -> names.stream().filter(each -> Collections.frequency(names, each) > 1))
                .findFirst()
                .ifPresent(twice -> {
                    throw new GemmGuardException(Text.quote(twice) + " is given twice");
                });
    }

    public static FileModel read(Path file, List<String> inputs, List<String> results) {
        Program program = OnnxFile.read(file);
        return new FileModel(
                String.valueOf(file.getFileName()),
                program,
                inputs,
                results.isEmpty() ? program.outputs() : results,
                true);
    }

    public FileModel withResults(List<String> others) {
        return new FileModel(name, program, inputs, others, isChained);
    }

    public BoundProgram bind(List<Stored> files) {
        return BoundProgram.of(name, program, named(files), results);
    }

    /** The inputs' files by their names in the model. */
    Map<String, Shaped> named(List<Stored> files) {
        return named(inputs, files);
    }

    static Map<String, Shaped> named(List<String> inputs, List<Stored> files) {
        FileOperation.requireReal(files);
        return IntStream.range(0, inputs.size())
                .boxed()
                .collect(Collectors.toMap(
                        inputs::get,
                        at -> new Shaped(files.get(at).sizes(), files.get(at).values())));
    }

    @Override
    public Fitted fit(List<Stored> files) {
        return fit(files, inputs, read -> {
            BoundProgram bound = bind(read);
            return isChained ? new BoundProgram(bound.layer().chained(), bound.inputs()) : bound;
        });
    }

    static Fitted fit(List<Stored> files, List<String> inputs, Function<List<Stored>, BoundProgram> bind) {
        Function<List<Stored>, Fitted> exactly = read -> {
            BoundProgram bound = bind.apply(read);
            Fitted fitted = Fitted.of(
                    bound.layer(),
                    Stream.concat(
                                    bound.layer().inputs().stream().map(slot -> read.get(inputs.indexOf(slot.name()))),
                                    read.stream().skip(inputs.size()))
                            .toList());
            return new Fitted(fitted.computation(), bound.inputs(), fitted.results(), fitted.files());
        };
        return FileOperation.attempt(files, exactly).orElseGet(() -> exactly.apply(files));
    }

    @Override
    public Stored load(MatrixFile file) {
        return file.loadEvenIfEmpty();
    }

    @Override
    public Recipe usualMode(Fitted fitted) {
        return program.isWide() ? Presets.FP64 : Presets.FP32;
    }
}
