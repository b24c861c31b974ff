package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * A language model's checkpoint, with the values that are its results.
 *
 * @param reading hears the name of each step whose weight is being read
 */
public record DecoderFile(Decoder decoder, List<String> outputs, Consumer<String> reading) implements ModelSource {
    public static final String TOKENS = "tokens";
    public static final String POSITIONS = "positions";

    public DecoderFile {
        for (String output : outputs) {
            if (!decoder.values().contains(output)) {
                throw new GemmGuardException(decoder + ": it has no value " + Text.quote(output)
                        + ". Its values are logits, norm, embeddings, and layerN and layerN.attention for N from 0 to "
                        + (decoder.layers() - 1));
            }
        }
    }

    public static DecoderFile read(Path path) {
        return new DecoderFile(Decoder.read(path), List.of(Decoder.LOGITS), step -> {});
    }

    @Override
    public DecoderFile withOutputs(List<String> others) {
        return new DecoderFile(decoder, others, reading);
    }

    @Override
    public BoundProgram bind(Map<String, Shaped> inputs) {
        for (String name : inputs.keySet()) {
            if (!name.equals(TOKENS) && !name.equals(POSITIONS)) {
                throw new GemmGuardException(decoder + ": " + Names.unknown("input", name, List.of(TOKENS, POSITIONS)));
            }
        }
        Shaped given = inputs.get(TOKENS);
        if (given == null) {
            throw new GemmGuardException(decoder + " also needs the input " + Text.quote(TOKENS));
        }
        int[] tokens = wholes(TOKENS, given, decoder.vocabulary());
        if (tokens.length > decoder.mostTokens()) {
            throw new GemmGuardException(decoder + ": its dynamic rotary scaling is covered up to "
                    + decoder.mostTokens() + " tokens, and there are " + tokens.length);
        }
        Optional<int[]> positions =
                Optional.ofNullable(inputs.get(POSITIONS)).map(some -> wholes(POSITIONS, some, tokens.length));
        return new BoundDecoder(this, tokens, positions).program();
    }

    private int[] wholes(String name, Shaped given, int bound) {
        Dense values = given.values();
        if (values.size() == 0) {
            throw new GemmGuardException(decoder + ": the input " + Text.quote(name) + " (" + Sizes.spell(given.sizes())
                    + ") holds no elements, so there is nothing to measure");
        }
        if (Sizes.squeezed(given.sizes()).size() > 1) {
            throw new GemmGuardException(decoder + ": the " + name + " must be one sequence, and not "
                    + Sizes.spell(given.sizes()) + ". Judge a batch one sequence at a time, without its padding");
        }
        int bad = values.find(value -> !(value >= 0 && value < bound && value == Math.rint(value)));
        if (bad >= 0) {
            throw new GemmGuardException(decoder + ": the " + name + " must be whole numbers from 0 to " + (bound - 1)
                    + ", but number " + bad + " is " + Text.digits(values.at(bad), 9));
        }
        return IntStream.range(0, values.size()).map(at -> (int) values.at(at)).toArray();
    }

    @Override
    public ModelFile asOnnx(String wanted) {
        throw new GemmGuardException(
                decoder + " is a language model's checkpoint, and " + wanted + " needs an ONNX file");
    }

    @Override
    public String toString() {
        return decoder.toString();
    }
}
