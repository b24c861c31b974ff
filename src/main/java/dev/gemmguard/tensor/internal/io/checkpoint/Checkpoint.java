package dev.gemmguard.tensor.internal.io.checkpoint;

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
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Slice;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One layer's weight in safetensors files, as n by k with its scales applied. docs/quantised.md lists the conventions. */
public final class Checkpoint {
    private static final List<String> WEIGHTS =
            List.of(".weight", ".weight_packed", ".qweight", ".weight_blocks", ".blocks", "_blocks");

    private static final String PRE_QUANT_SCALE = ".pre_quant_scale";

    /** What turns each zero point of a word of GPTQ's first format into the real one. A zero of 0 borrows from its neighbour. */
    private static final long ONE_IN_EACH_NIBBLE = 0x1111_1111L;

    private final LayerTensors layer;
    private final String label;
    private final LayoutHints hints;

    /** What the names of the weight's scales start with: stacked experts have no ".weight". */
    private final String stem;

    private Checkpoint(LayerTensors layer, String stem, LayoutHints hints) {
        this.layer = layer;
        this.stem = stem;
        this.hints = hints;
        label = layer.label;
    }

    /** A tensor's own name gives the raw array, unless it is all the name that a quantised weight has. */
    public static MatrixFile open(Shards shards, @Nullable String name) {
        List<String> words = List.of(Objects.requireNonNullElse(name, "").split(":", -1));
        boolean isWhole = name != null && shards.has(name);
        Optional<Slice> expert = isWhole ? Optional.empty() : Slice.in(words.get(0));
        String first = isWhole ? String.valueOf(name) : String.valueOf(Slice.without(words.get(0)));
        boolean isBare = shards.has(first)
                && !first.matches("(?s)(.*\\.)?weight(_scale)?")
                && (shards.has(first + "_scale") || shards.has(first + "_scale_inv"));
        List<String> weights = isBare
                ? List.of("")
                : WEIGHTS.stream().filter(ending -> shards.has(first + ending)).toList();
        if (name == null || weights.isEmpty() || (shards.has(first) && !isBare)) {
            // A misspelt layer must not be led to its bare codes.
            String chosen = MatrixFile.choose(
                    shards.file,
                    name == null || (!isWhole && words.size() > 1) ? name : first,
                    name == null || shards.has(first) ? shards.names() : layersFirst(shards.names()));
            return shards.holding(chosen).tensor(chosen, expert);
        }
        if (weights.size() > 1) {
            throw new GemmGuardException(shards.file + ":" + name + ": the layer has more than one weight, " + weights
                    + "; name one in full, and give its scales apart");
        }
        LayerTensors layer = new LayerTensors(shards, first, weights.get(0), expert);
        return BitsAndBytes.open(layer)
                .orElseGet(() -> new Checkpoint(
                                layer,
                                isBare ? "" : ".weight",
                                LayoutHints.of(shards.file, words.subList(1, words.size())))
                        .weight(weights.get(0)));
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
        MatrixFile raw = layer.open(ending);
        String dtype = layer.dtype(ending);
        List<Integer> sizes = layer.sizes(ending);
        String scale = stem + (layer.has(stem + "_scale_inv") ? "_scale_inv" : "_scale");
        if (ending.equals(stem) && dtype.matches("B?F(16|32|64)") && !layer.has(scale)) {
            layer.requireOnly(ending, PRE_QUANT_SCALE);
            return !layer.has(PRE_QUANT_SCALE)
                    ? raw
                    : lazily(
                            Sizes.withoutLast(sizes, 1),
                            Sizes.fromEnd(sizes, 1),
                            size -> raw.load().values());
        }
        layer.requireEveryShard();
        require(
                sizes.size() >= (ending.endsWith("blocks") ? 3 : 2),
                "its weight has the shape " + sizes + ", which has too few dimensions");
        List<Integer> leading = Sizes.withoutLast(sizes, 1);
        int last = Sizes.fromEnd(sizes, 1);
        if (ending.equals(".qweight")) {
            return gptqOrAwq(raw, sizes);
        }
        if (ending.endsWith("blocks")) {
            layer.requireOnly(ending, ending.replace("blocks", "scales"), PRE_QUANT_SCALE);
            require(
                    dtype.equals("U8") && last == 16,
                    "MXFP4 blocks are 16 bytes each, and these are " + last + " of " + dtype);
            return lazily(
                    Sizes.withoutLast(sizes, 2),
                    32L * Sizes.fromEnd(sizes, 2),
                    size -> scaled(
                            Packing.nibbles(raw.load().values(), size, Code.E2M1),
                            Code.E2M1,
                            ending.replace("blocks", "scales"),
                            leading.size() > 2 ? leading.get(0) : 1));
        }
        if (dtype.equals("I32")) {
            layer.requireOnly(
                    ending, stem + "_scale", stem + "_zero_point", stem + "_g_idx", stem + "_shape", PRE_QUANT_SCALE);
            double k = layer.load(stem + "_shape")
                    .map(shape -> shape.at(shape.size() - 1))
                    .orElse(8.0 * last);
            require(
                    Math.ceil(k / 8) == last,
                    "its words do not hold 4-bit codes, which are the only packed integers that are read");
            return lazily(leading, (long) k, size -> packedInt4(raw.load().values(), size));
        }
        require(
                !layer.has(stem + "_scale") || !layer.has(stem + "_scale_inv"),
                "it has both weight_scale and weight_scale_inv; read " + layer.name(ending)
                        + " raw, and give one of them as its scales");
        layer.requireOnly(
                ending,
                scale,
                stem + "_scale_2",
                stem + "_global_scale",
                stem + "_zero_point",
                stem + "_g_idx",
                stem + "_shape",
                PRE_QUANT_SCALE);
        boolean isFp4 = dtype.equals("U8")
                && (ending.equals(".weight_packed") || layer.dtype(scale).matches("U8|F8_.*"));
        Code code = isFp4 || dtype.equals("F4")
                ? Code.E2M1
                : dtype.equals("I8")
                        ? Code.INT8
                        : Stream.of(Code.values())
                                .filter(each -> dtype.equals("F8_" + each.name()))
                                .findFirst()
                                .orElseThrow(() -> error("a weight of " + dtype
                                        + " with such scales may be bytes of FP8 or FP4, or integers; read "
                                        + layer.name(ending) + " raw, and give its scales apart"));
        return lazily(
                leading,
                isFp4 ? 2L * last : last,
                size -> scaled(
                        isFp4
                                ? Packing.nibbles(raw.load().values(), size, code)
                                : raw.load().values(),
                        code,
                        scale,
                        leading.size() > 1 ? leading.get(0) : 1));
    }

    private MatrixFile lazily(List<Integer> leading, long k, Function<Size, Dense> read) {
        return layer.lazily(leading, k, size -> smoothed(read.apply(size)));
    }

    /** ModelOpt multiplies each input channel by a factor first, which is the same as multiplying the weight's column. */
    private Dense smoothed(Dense weight) {
        return layer.load(PRE_QUANT_SCALE)
                .map(factors -> {
                    require(
                            factors.size() == weight.columns(),
                            "its pre_quant_scale has " + factors.size() + " factors for " + weight.columns()
                                    + " columns");
                    Function<Dense.Generator, Dense> times = of -> Dense.generate(
                            weight.rows(),
                            weight.columns(),
                            true,
                            (row, column) -> of.at(row, column) * factors.at(column));
                    if (!(weight instanceof Scaled scaled)) {
                        return times.apply(weight::get);
                    }
                    Scaling old = scaled.scaling();
                    Scaling each = Scaling.of(
                            new Size(1, 1), times.apply((row, column) -> old.multiplier(old.blockOf(row, column))));
                    return new Scaled(
                            scaled.codes(),
                            scaled.code(),
                            old.offsets().isEmpty()
                                    ? each
                                    : each.withOffsets(
                                            times.apply((row, column) -> old.offset(old.blockOf(row, column)))),
                            Scheme.Family.PLAIN);
                })
                .orElse(weight);
    }

    private Scaled scaled(Dense codes, Code code, String scaleName, int experts) {
        String dtype = layer.dtype(scaleName);
        Scheme.Family family = dtype.matches("U8|F8_E8M0")
                ? Scheme.Family.MX
                : dtype.equals("F8_E4M3") && code == Code.E2M1 ? Scheme.Family.NVFP4 : Scheme.Family.PLAIN;
        Dense stored = layer.needed(scaleName);
        Dense scales = dtype.equals("U8") ? stored.map(false, pattern -> Packing.fromE8m0((byte) pattern)) : stored;
        Optional<Size> block = family == Scheme.Family.MX
                ? Optional.of(new Size(1, 32))
                : family == Scheme.Family.NVFP4 ? Optional.of(new Size(1, 16)) : hints.block();
        require(
                !layer.has(stem + "_scale_2") || !layer.has(stem + "_global_scale"),
                "it has both weight_scale_2, which multiplies, and weight_global_scale, which divides");
        Optional<Dense> global = layer.load(stem + "_scale_2")
                .or(() -> layer.load(stem + "_global_scale")
                        .map(divisors -> divisors.map(false, divisor -> 1 / divisor)));
        require(
                global.map(each -> each.size() == 1 || each.size() == experts).orElse(true),
                "its global scale must be one number, or one for each expert");
        Scaling scaling = experts == 1 || scales.size() == 1
                ? scaling(Size.of(codes), scales, block, scaleName)
                : stacked(Size.of(codes), scales, block, scaleName, experts);
        Scaling whole = global.map(each ->
                        each.size() == 1 ? scaling.withTensorScale(each.at(0)) : perExpert(scaling, each, codes.rows()))
                .orElse(scaling);
        return new Scaled(
                codes,
                code,
                grouped(
                        layer.load(stem + "_zero_point")
                                .map(zeros -> whole.withZeros(like(whole, zeros)))
                                .orElse(whole),
                        stem + "_g_idx",
                        Size.of(codes)),
                family);
    }

    /** Each expert has blocks of its own, so a ragged last one must not run into the next expert's rows. */
    private Scaling stacked(Size size, Dense stored, Optional<Size> block, String scaleName, int experts) {
        require(
                stored.size() % experts == 0 && layer.sizes(scaleName).get(0) == experts && !hints.swizzled(),
                "its scales are not one set for each of its " + experts + " experts; name one, as in " + label + "[0]");
        int rows = size.rows() / experts;
        int across = layer.sizes(scaleName).size() > 2 ? stored.columns() : 1;
        int down = stored.size() / experts / across;
        Dense grid = stored.reshaped(experts * down, across);
        Size own = scaling(
                        new Size(rows, size.columns()),
                        grid.selectRows(IntStream.range(0, down).toArray()),
                        block,
                        scaleName)
                .block();
        return rows % own.rows() == 0
                ? Scaling.of(own, grid)
                : Scaling.of(
                        new Size(1, own.columns()),
                        Dense.generate(
                                size.rows(),
                                across,
                                grid.isWide(),
                                (row, column) -> grid.get(row / rows * down + row % rows / own.rows(), column)));
    }

    private Scaling perExpert(Scaling scaling, Dense factors, int rows) {
        Dense scales = scaling.scales();
        require(
                scales.rows() % factors.size() == 0,
                "its experts have global scales of their own, and share their other scales");
        return Scaling.of(
                scaling.block(),
                Dense.generate(
                        scales.rows(),
                        scales.columns(),
                        false,
                        (row, column) -> scales.get(row, column)
                                * factors.at(row * scaling.block().rows() / (rows / factors.size()))));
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
        Scaling scaling =
                grouped(scaling(size, layer.needed(stem + "_scale"), hints.block(), ""), stem + "_g_idx", size);
        Size grid = Size.of(scaling.scales());
        Optional<Dense> zeros = layer.load(stem + "_zero_point");
        require(
                zeros.map(given -> Size.of(given).equals(new Size(Parallel.ceilDiv(grid.rows(), 8), grid.columns())))
                                .orElse(true)
                        && (zeros.isEmpty() || layer.dtype(stem + "_zero_point").equals("I32")),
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
        require(layer.has(".scales") && layer.has(".qzeros"), "a qweight needs scales and qzeros beside it");
        layer.requireOnly(".qweight", ".scales", ".qzeros", ".g_idx", PRE_QUANT_SCALE);
        List<Integer> grid = layer.sizes(".scales");
        int n = Sizes.fromEnd(grid, 1);
        boolean isAwq = 8L * sizes.get(1) == n;
        require(
                layer.dtype(".qweight").equals("I32")
                        && layer.dtype(".qzeros").equals("I32")
                        && sizes.size() == 2
                        && grid.size() == 2
                        && (isAwq || sizes.get(1) == n)
                        && n % 8 == 0
                        && layer.sizes(".qzeros").equals(List.of(grid.get(0), n / 8)),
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
            Dense zeros = layer.needed(".qzeros");
            Scaling scaling =
                    grouped(scaling(size, layer.needed(".scales").transposed(), hints.block(), ""), ".g_idx", size);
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
                            (row, group) -> nibble(
                                    zeros.get(group, row / 8) + (double) (less * ONE_IN_EACH_NIBBLE),
                                    place.applyAsInt(row)))),
                    Scheme.Family.PLAIN);
        });
    }

    private Scaling grouped(Scaling scaling, String name, Size size) {
        return layer.load(name)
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

    private void require(boolean holds, String otherwise) {
        layer.require(holds, otherwise);
    }

    private GemmGuardException error(String cause) {
        return layer.error(cause);
    }
}
