package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.operation.internal.formula.DecoderFile;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** A language model whose files are the named inputs, and then its results. */
public record FileDecoder(DecoderFile model, List<String> inputs) implements FileOperation {
    public FileDecoder {
        FileModel.requireDistinct(inputs, model.outputs());
    }

    /** With no results named, the one result is the logits. The listener hears of each step whose weight is being read. */
    public static FileDecoder read(Path path, List<String> inputs, List<String> results, Consumer<String> reading) {
        return new FileDecoder(
                new DecoderFile(Decoder.read(path), results.isEmpty() ? List.of(Decoder.LOGITS) : results, reading),
                inputs);
    }

    public BoundProgram bind(List<Stored> files) {
        return model.bind(FileModel.named(inputs, files));
    }

    @Override
    public Fitted fit(List<Stored> files) {
        int logits = model.outputs().indexOf(Decoder.LOGITS);
        if (logits >= 0 && inputs.equals(List.of(DecoderFile.TOKENS))) {
            Stored given = files.get(inputs.size() + logits);
            int vocabulary = model.decoder().vocabulary();
            int tokens = files.get(0).values().size();
            if (Sizes.fromEnd(given.sizes(), 1) == vocabulary
                    && given.values().size() / vocabulary < tokens
                    && given.otherReading().isEmpty()) {
                throw new GemmGuardException(
                        given.label() + " has logits for " + given.values().size() / vocabulary + " of " + tokens
                                + " tokens. Give all, or say which they are in the input 'positions'");
            }
        }
        return FileModel.fit(files, inputs, this::bind);
    }

    /** Tokens say nothing of the arithmetic, so it goes by the type of the first result. */
    @Override
    public Recipe usualMode(Fitted fitted) {
        FloatFormat stored = fitted.resultFormat(0)
                .filter(format -> !format.holds(FloatFormat.FP32))
                .orElse(FloatFormat.FP32);
        return Presets.ofData(Set.of(stored), stored);
    }
}
