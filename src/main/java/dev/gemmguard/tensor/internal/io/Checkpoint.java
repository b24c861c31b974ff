package dev.gemmguard.tensor.internal.io;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Packing;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.math.BigInteger;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One layer's weight in a safetensors file, as n by k with its scales applied. docs/quantised.md lists the conventions. */
final class Checkpoint {
    private static final List<String> WEIGHTS =
            List.of(".weight", ".weight_packed", ".qweight", ".weight_blocks", ".blocks", "_blocks");

    private final Safetensors file;
    private final String layer;
    private final String label;
    private final LayoutHints hints;

    private Checkpoint(Safetensors file, String layer, List<String> words) {
        this.file = file;
        this.layer = layer;
        label = file.file() + ":" + layer;
        hints = LayoutHints.of(file.file(), words);
    }

    /** A tensor's own name gives the raw array. */
    static MatrixFile open(Safetensors file, @Nullable String name) {
        List<String> words = List.of(Objects.requireNonNullElse(name, "").split(":", -1));
        List<String> weights = WEIGHTS.stream()
                .filter(ending -> file.has(words.get(0) + ending))
                .toList();
        if (name == null || file.has(name) || weights.isEmpty()) {
            // A misspelt layer must not be led to its bare codes.
            return file.tensor(MatrixFile.choose(
                    file.file(), name, name == null || file.has(name) ? file.names() : layersFirst(file.names())));
        }
        if (weights.size() > 1) {
            throw new GemmGuardException(file.file() + ":" + name + ": the layer has more than one weight, " + weights
                    + "; name one in full, and give its scales apart");
        }
        return new Checkpoint(file, words.get(0), words.subList(1, words.size())).weight(weights.get(0));
    }

    private static List<String> layersFirst(List<String> names) {
        return Stream.concat(
                        names.stream()
                                .flatMap(name -> WEIGHTS.stream()
                                        .filter(name::endsWith)
                                        .limit(1)
                                        .map(ending -> name.substring(0, name.length() - ending.length()))),
                        names.stream())
                .distinct()
                .toList();
    }

    private MatrixFile weight(String ending) {
        MatrixFile raw = file.tensor(layer + ending);
        String dtype = file.dtype(layer + ending);
        List<Integer> sizes = file.sizes(layer + ending);
        if (ending.equals(".weight")
                && dtype.matches("B?F(16|32|64)")
                && !has(".weight_scale")
                && !has(".weight_scale_inv")) {
            return raw;
        }
        require(
                sizes.size() >= (ending.endsWith("blocks") ? 3 : 2),
                "its weight has the shape " + sizes + ", which has too few dimensions");
        List<Integer> leading = Sizes.withoutLast(sizes, 1);
        int last = Sizes.fromEnd(sizes, 1);
        if (ending.equals(".qweight")) {
            return gptqOrAwq(raw, sizes);
        }
        if (ending.endsWith("blocks")) {
            require(
                    dtype.equals("U8") && last == 16,
                    "MXFP4 blocks are 16 bytes each, and these are " + last + " of " + dtype);
            return lazily(
                    Sizes.withoutLast(sizes, 2),
                    32L * Sizes.fromEnd(sizes, 2),
                    size -> scaled(
                            Packing.nibbles(raw.load().values(), size, Code.E2M1),
                            Code.E2M1,
                            ending.replace("blocks", "scales")));
        }
        if (dtype.equals("I32")) {
            double k = load(".weight_shape")
                    .map(shape -> shape.at(shape.size() - 1))
                    .orElse(8.0 * last);
            require(
                    Math.ceil(k / 8) == last,
                    "its words do not hold 4-bit codes, which are the only packed integers that are read");
            return lazily(leading, (long) k, size -> packedInt4(raw.load().values(), size));
        }
        boolean isFp4 = dtype.equals("U8")
                && (ending.equals(".weight_packed")
                        || file.dtype(layer + ".weight_scale").matches("U8|F8_.*"));
        Code code = isFp4 || dtype.equals("F4")
                ? Code.E2M1
                : dtype.equals("I8")
                        ? Code.INT8
                        : Stream.of(Code.values())
                                .filter(each -> dtype.equals("F8_" + each.name()))
                                .findFirst()
                                .orElseThrow(() -> error("a weight of " + dtype
                                        + " with such scales may be bytes of FP8 or FP4, or integers; read " + layer
                                        + ending + " raw, and give its scales apart"));
        require(
                !has(".weight_scale") || !has(".weight_scale_inv"),
                "it has both weight_scale and weight_scale_inv; read " + layer + ending
                        + " raw, and give one of them as its scales");
        return lazily(
                leading,
                isFp4 ? 2L * last : last,
                size -> scaled(
                        isFp4
                                ? Packing.nibbles(raw.load().values(), size, code)
                                : raw.load().values(),
                        code,
                        has(".weight_scale_inv") ? ".weight_scale_inv" : ".weight_scale"));
    }

    private MatrixFile lazily(List<Integer> leading, long k, Function<Size, Scaled> read) {
        List<Integer> sizes = MatrixFile.checkedSizes(
                label,
                Stream.concat(leading.stream().map(BigInteger::valueOf), Stream.of(BigInteger.valueOf(k)))
                        .toList());
        Size size = Size.of(sizes);
        return MatrixFile.of(
                file.file(),
                label,
                (4L + Scaled.BYTES_PER_ELEMENT) * size.elements(),
                size,
                () -> Stored.exact(label, sizes, read.apply(size), ElementType.F32));
    }

    private Scaled scaled(Dense codes, Code code, String scaleName) {
        String dtype = file.dtype(layer + scaleName);
        Scheme.Family family = dtype.matches("U8|F8_E8M0")
                ? Scheme.Family.MX
                : dtype.equals("F8_E4M3") && code == Code.E2M1 ? Scheme.Family.NVFP4 : Scheme.Family.PLAIN;
        Dense scales = needed(scaleName);
        Scaling scaling = scaling(
                Size.of(codes),
                dtype.equals("U8") ? scales.map(false, pattern -> Packing.fromE8m0((byte) pattern)) : scales,
                family == Scheme.Family.MX
                        ? Optional.of(new Size(1, 32))
                        : family == Scheme.Family.NVFP4 ? Optional.of(new Size(1, 16)) : hints.block(),
                scaleName);
        require(
                !has(".weight_scale_2") || !has(".weight_global_scale"),
                "it has both weight_scale_2, which multiplies, and weight_global_scale, which divides");
        Scaling whole = scaling.withTensorScale(single(".weight_scale_2")
                .or(() -> single(".weight_global_scale").map(scale -> (double) (float) (1 / scale)))
                .orElse(1.0));
        return new Scaled(
                codes,
                code,
                load(".weight_zero_point")
                        .map(zeros -> whole.withZeros(like(whole, zeros)))
                        .orElse(whole),
                family);
    }

    private Scaling scaling(Size size, Dense stored, Optional<Size> block, String scaleName) {
        Optional<Size> grid = block.map(known -> Scaling.gridOf(size, known));
        boolean maySwizzle = grid.filter(
                        plain -> Scaling.swizzledLength(plain.rows(), plain.columns()) == stored.size())
                .isPresent();
        if (hints.swizzled()) {
            require(maySwizzle, "its " + stored.size() + " scales are not as many as the swizzled layout has");
            return Scaling.of(
                    block.orElseThrow(),
                    Dense.generate(
                            grid.get().rows(),
                            grid.get().columns(),
                            stored.isWide(),
                            (row, column) -> stored.at(
                                    Scaling.swizzled(row, column, grid.get().columns()))));
        }
        require(
                !maySwizzle || grid.get().equals(Size.of(stored)),
                "its scales may be plain and padded, or swizzled; for the second, name it as " + label + ":swizzled");
        // DeepSeek's name for the scales comes with DeepSeek's block.
        Optional<Size> known = block.or(() -> Optional.of(new Size(128, 128))
                .filter(usual -> scaleName.endsWith("_inv")
                        && Scaling.gridOf(size, usual).equals(Size.of(stored))));
        try {
            return Scaling.of(
                    Scaling.blockFor(size, Size.of(stored), known, "name the block, as in " + label + ":1x128"),
                    stored);
        } catch (GemmGuardException e) {
            throw error(String.valueOf(e.getMessage()));
        }
    }

    /** Signed codes and zero points are stored raised by 8, along k and along n. */
    private Scaled packedInt4(Dense words, Size size) {
        Scaling scaling = grouped(scaling(size, needed(".weight_scale"), hints.block(), ""), ".weight_g_idx", size);
        Size grid = Size.of(scaling.scales());
        Optional<Dense> zeros = load(".weight_zero_point");
        require(
                zeros.map(given -> Size.of(given).equals(new Size(Parallel.ceilDiv(grid.rows(), 8), grid.columns())))
                                .orElse(true)
                        && (zeros.isEmpty()
                                || file.dtype(layer + ".weight_zero_point").equals("I32")),
                "its zero points are not words of eight, packed along n");
        return new Scaled(
                Dense.generate(
                        size.rows(),
                        size.columns(),
                        false,
                        (row, column) -> nibble(words.get(row, column / 8), column % 8) - (zeros.isEmpty() ? 8 : 0)),
                zeros.isEmpty() ? Code.INT4 : Code.UINT4,
                zeros.map(given -> scaling.withZeros(Dense.generate(
                                grid.rows(),
                                grid.columns(),
                                false,
                                (row, column) -> nibble(given.get(row / 8, column), row % 8))))
                        .orElse(scaling),
                Scheme.Family.PLAIN);
    }

    /** GPTQ packs eight values of k into a word, and AWQ eight of n, the even ones first. */
    private MatrixFile gptqOrAwq(MatrixFile raw, List<Integer> sizes) {
        require(has(".scales") && has(".qzeros"), "a qweight needs scales and qzeros beside it");
        List<Integer> grid = file.sizes(layer + ".scales");
        int n = Sizes.fromEnd(grid, 1);
        boolean isAwq = 8L * sizes.get(1) == n;
        require(
                file.dtype(layer + ".qweight").equals("I32")
                        && file.dtype(layer + ".qzeros").equals("I32")
                        && sizes.size() == 2
                        && grid.size() == 2
                        && (isAwq || sizes.get(1) == n)
                        && n % 8 == 0
                        && file.sizes(layer + ".qzeros").equals(List.of(grid.get(0), n / 8)),
                "its qweight, qzeros and scales are neither 4-bit GPTQ nor 4-bit AWQ in its GEMM layout");
        int less = isAwq
                ? 0
                : hints.zerosStoredLess()
                        .orElseThrow(() -> error(
                                "GPTQ stores zero points less one in its first format, and as they are in its second, and no configuration beside the file says which; name it as "
                                        + label + ":gptq-v1 or " + label + ":gptq-v2"));
        IntUnaryOperator place = row -> isAwq ? row % 8 / 2 + row % 2 * 4 : row % 8;
        return lazily(List.of(n), isAwq ? sizes.get(0) : 8L * sizes.get(0), size -> {
            Dense words = raw.load().values();
            Dense zeros = needed(".qzeros");
            Scaling scaling = grouped(scaling(size, needed(".scales").transposed(), hints.block(), ""), ".g_idx", size);
            return new Scaled(
                    Dense.generate(
                            n,
                            size.columns(),
                            false,
                            (row, column) -> isAwq
                                    ? nibble(words.get(column, row / 8), place.applyAsInt(row))
                                    : nibble(words.get(column / 8, row), column % 8)),
                    Code.UINT4,
                    scaling.withZeros(Dense.generate(
                            n,
                            grid.get(0),
                            false,
                            (row, group) -> nibble(zeros.get(group, row / 8), place.applyAsInt(row)) + less)),
                    Scheme.Family.PLAIN);
        });
    }

    private Scaling grouped(Scaling scaling, String name, Size size) {
        return load(name)
                .map(groups -> {
                    require(
                            groups.size() == size.columns()
                                    && groups.find(group -> !(group >= 0
                                                    && group < scaling.scales().columns()))
                                            < 0,
                            name.substring(1) + " must give each of the " + size.columns() + " columns one of the "
                                    + scaling.scales().columns() + " groups");
                    return scaling.withGroups(IntStream.range(0, groups.size())
                            .mapToObj(column -> (int) groups.at(column))
                            .toList());
                })
                .orElse(scaling);
    }

    private static int nibble(double word, int place) {
        return (int) ((long) word >> (4 * place)) & 15;
    }

    private Dense like(Scaling scaling, Dense zeros) {
        require(
                Size.of(zeros).equals(Size.of(scaling.scales())),
                "it has " + Size.of(zeros) + " zero points for " + Size.of(scaling.scales()) + " scales");
        return zeros;
    }

    private boolean has(String ending) {
        return file.has(layer + ending);
    }

    private Optional<Dense> load(String ending) {
        return has(ending) ? Optional.of(file.tensor(layer + ending).load().values()) : Optional.empty();
    }

    private Optional<Double> single(String ending) {
        return load(ending).map(values -> {
            require(values.size() == 1, ending.substring(1) + " must be one number");
            return values.at(0);
        });
    }

    private Dense needed(String ending) {
        return load(ending)
                .orElseThrow(() -> error("its weight is quantised, but this file has no " + layer + ending
                        + ". If that is in another shard, read both raw, and give the scales apart"));
    }

    private void require(boolean holds, String otherwise) {
        if (!holds) {
            throw error(otherwise);
        }
    }

    private GemmGuardException error(String cause) {
        return new GemmGuardException(label + ": " + cause);
    }
}
