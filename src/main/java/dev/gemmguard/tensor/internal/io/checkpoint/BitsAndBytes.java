package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

/** The NF4 and FP4 weights of bitsandbytes. Their codes index a table, so they are read as the values that its kernels multiply. */
final class BitsAndBytes {
    private static final List<String> STATES =
            List.of(".weight.quant_state.bitsandbytes__nf4", ".weight.quant_state.bitsandbytes__fp4");

    private BitsAndBytes() {}

    static Optional<MatrixFile> open(LayerTensors layer) {
        return STATES.stream().filter(layer::has).findFirst().map(state -> open(layer, state));
    }

    private static MatrixFile open(LayerTensors layer, String name) {
        layer.requireOnly(
                ".weight",
                name,
                ".weight.absmax",
                ".weight.quant_map",
                ".weight.nested_absmax",
                ".weight.nested_quant_map");
        JsonNode state = Json.parse(
                DoubleStream.of(layer.bytes(name).toDoubles())
                        .mapToObj(code -> Character.toString((int) code))
                        .collect(Collectors.joining()),
                layer.label + name);
        List<Integer> shape =
                state.path("shape").valueStream().map(JsonNode::asInt).toList();
        int block = state.path("blocksize").asInt();
        layer.require(shape.size() >= 2 && block > 0, "its quant_state gives no shape, or no blocksize");
        return layer.lazily(Sizes.withoutLast(shape, 1), Sizes.fromEnd(shape, 1), size -> {
            Dense codes = layer.bytes(".weight");
            Dense table = layer.needed(".weight.quant_map");
            Dense scales = scales(layer, state);
            layer.require(
                    2L * codes.size() >= size.elements()
                            && table.size() == 16
                            && scales.size() == Parallel.ceilDiv(size.elements(), block),
                    "its codes, quant_map and absmax do not fit the shape " + shape + " in blocks of " + block);
            return Dense.generate(size.rows(), size.columns(), false, (row, column) -> {
                int index = row * size.columns() + column;
                // The first code of a byte is its high half.
                return table.at(((int) codes.at(index / 2) >> (4 - index % 2 * 4)) & 15) * scales.at(index / block);
            });
        });
    }

    /** With double quantisation, the scales are bytes that index a table of their own. */
    private static Dense scales(LayerTensors layer, JsonNode state) {
        Dense stored = layer.needed(".weight.absmax");
        if (!layer.dtype(".weight.absmax").equals("U8")) {
            return stored;
        }
        Dense table = layer.needed(".weight.nested_quant_map");
        Dense scales = layer.needed(".weight.nested_absmax");
        int block = state.path("nested_blocksize").asInt();
        layer.require(
                block > 0
                        && table.size() == 256
                        && scales.size() == Parallel.ceilDiv(stored.size(), block)
                        && state.has("nested_offset"),
                "its nested_absmax and nested_quant_map do not fit its absmax");
        return Dense.generate(
                stored.size(),
                1,
                false,
                (index, unused) -> (float) (table.at((int) stored.at(index)) * scales.at(index / block))
                        + (float) state.path("nested_offset").asDouble());
    }
}
