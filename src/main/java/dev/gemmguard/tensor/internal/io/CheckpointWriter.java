package dev.gemmguard.tensor.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.GgmlBlocks;
import dev.gemmguard.tensor.internal.Packing;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.tensor.internal.io.checkpoint.Gguf;
import dev.gemmguard.tensor.internal.io.checkpoint.Safetensors;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Writes one quantised layer in the convention that its format's tools read. */
public final class CheckpointWriter {
    private CheckpointWriter() {}

    /** The file's ending chooses: safetensors, GGUF, or the dequantised values as .npy. */
    public static void write(Path file, String layer, List<Integer> sizes, Scaled values) {
        String ending = file.toString().toLowerCase(Locale.ROOT).replaceFirst("(?s).*\\.", "");
        Scheme scheme = values.scheme();
        Optional<GgmlBlocks> blocks = GgmlBlocks.of(scheme);
        boolean onlyGguf = blocks.isPresent() && values.family() != Scheme.Family.MX;
        if (ending.equals("npy")) {
            Npy.write(file, Dense.wrap(values.rows(), values.columns(), values.toFloats()), sizes);
        } else if (ending.equals("gguf") && blocks.isPresent()) {
            requireWholeBlocks(file, values, blocks.get().length);
            requireNoOtherLayer(file, layer, () -> Gguf.names(file));
            Gguf.write(file, layer, sizes, blocks.get(), values);
        } else if (ending.equals("safetensors") && !onlyGguf) {
            requireNoOtherLayer(file, layer, () -> Safetensors.index(file).names());
            Safetensors.write(file, tensors(file, layer + ".weight", sizes, values));
        } else {
            throw new GemmGuardException(file + ": " + scheme + " is written as "
                    + (onlyGguf ? ".gguf" : blocks.isPresent() ? ".safetensors or .gguf" : ".safetensors")
                    + ", or dequantised as .npy");
        }
    }

    private static void requireNoOtherLayer(Path file, String layer, MatrixFile.Step<List<String>> names) {
        if (file.toFile().length() > 0) {
            MatrixFile.guarded(file, names).stream()
                    .filter(name -> !name.equals(layer) && !name.startsWith(layer + ".weight"))
                    .findFirst()
                    .ifPresent(other -> {
                        throw new GemmGuardException(file + ": it holds " + Text.quote(other)
                                + ", which would be lost; write to another file");
                    });
        }
    }

    private static void requireWholeBlocks(Path file, Scaled values, int length) {
        if (values.columns() % length != 0) {
            throw new GemmGuardException(file + ": this layout needs rows that are a multiple of " + length
                    + " long, and these are " + values.columns() + "; pad them, or write .npy");
        }
    }

    private static List<Safetensors.Raw> tensors(Path file, String weight, List<Integer> sizes, Scaled values) {
        Scaling scaling = values.scaling();
        Dense scales = scaling.scales();
        List<Integer> leading = Sizes.withoutLast(sizes, 1);
        List<Integer> grid = scales.size() == 1 && values.family() == Scheme.Family.PLAIN
                ? List.of()
                : scaling.block().rows() == 1
                        ? Sizes.followedBy(leading, scales.columns())
                        : List.of(scales.rows(), scales.columns());
        byte[] powers = new byte[scales.size()];
        IntStream.range(0, powers.length).forEach(block -> powers[block] = Packing.toE8m0(scales.at(block)));
        if (values.code() == Code.E2M1) {
            requireWholeBlocks(file, values, scaling.block().columns());
            byte[] codes = Packing.codes(values.codes(), Code.E2M1);
            return values.family() == Scheme.Family.MX
                    ? List.of(
                            new Safetensors.Raw(weight + "_blocks", "U8", Sizes.followedBy(grid, 16), codes),
                            new Safetensors.Raw(weight + "_scales", "U8", grid, powers))
                    : List.of(
                            floats(weight + "_scale_2", List.of(), (float) scaling.tensorScale()),
                            new Safetensors.Raw(weight + "_scale", "F8_E4M3", grid, Packing.codes(scales, Code.E4M3)),
                            new Safetensors.Raw(weight, "U8", Sizes.followedBy(leading, values.columns() / 2), codes));
        }
        List<Safetensors.Raw> tensors = new ArrayList<>(List.of(
                values.family() == Scheme.Family.MX
                        ? new Safetensors.Raw(weight + "_scale", "F8_E8M0", grid, powers)
                        : floats(
                                weight
                                        + (scaling.block().equals(new Size(128, 128))
                                                        && !values.code().isInteger()
                                                ? "_scale_inv"
                                                : "_scale"),
                                grid,
                                scales.toFloats())));
        Optional<Dense> zeros = scaling.offsets().map(unused -> scaling.zeros().map(false, Math::rint));
        if (values.code().width() == 4) {
            tensors.add(words(
                    weight + "_packed",
                    leading,
                    values.codes().map(false, code -> code - values.code().min()),
                    false));
            zeros.ifPresent(each -> tensors.add(words(weight + "_zero_point", leading, each, true)));
            tensors.add(integers(
                    weight + "_shape",
                    List.of(sizes.size()),
                    sizes.stream().mapToInt(size -> size).toArray()));
        } else {
            // Few readers take FP6 or unsigned codes, and E4M3 and int8 hold them exactly.
            Code stored =
                    values.code().isInteger() ? Code.INT8 : values.code().width() == 6 ? Code.E4M3 : values.code();
            UnaryOperator<Dense> signed =
                    codes -> values.code() == Code.UINT8 ? codes.map(false, code -> code - 128) : codes;
            tensors.add(new Safetensors.Raw(
                    weight,
                    stored.isInteger() ? "I8" : "F8_" + stored.name(),
                    sizes,
                    Packing.codes(signed.apply(values.codes()), stored)));
            zeros.ifPresent(each -> tensors.add(new Safetensors.Raw(
                    weight + "_zero_point", "I8", grid, Packing.codes(signed.apply(each), stored))));
        }
        return tensors;
    }

    /** Eight codes to a word, along the rows or down the columns. */
    private static Safetensors.Raw words(String name, List<Integer> leading, Dense codes, boolean downColumns) {
        Size size = Scaling.gridOf(Size.of(codes), downColumns ? new Size(8, 1) : new Size(1, 8));
        int[] words = new int[size.elements()];
        for (int row = 0; row < codes.rows(); row++) {
            for (int column = 0; column < codes.columns(); column++) {
                words[downColumns ? row / 8 * size.columns() + column : row * size.columns() + column / 8] |=
                        (int) codes.get(row, column) << (4 * ((downColumns ? row : column) % 8));
            }
        }
        return integers(
                name,
                downColumns ? List.of(size.rows(), size.columns()) : Sizes.followedBy(leading, size.columns()),
                words);
    }

    private static Safetensors.Raw integers(String name, List<Integer> sizes, int[] values) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asIntBuffer().put(values);
        return new Safetensors.Raw(name, "I32", sizes, bytes.array());
    }

    private static Safetensors.Raw floats(String name, List<Integer> sizes, float... values) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asFloatBuffer().put(values);
        return new Safetensors.Raw(name, "F32", sizes, bytes.array());
    }
}
