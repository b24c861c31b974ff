package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Size;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;

/** A wrong way of reading an operand that arrived quantised. */
record Misreading(String what, String advice, Predicate<Scaled> applies, Value value) {
    /** What an element is taken to be. */
    interface Value {
        double of(Scaled operand, int index);
    }

    /** The place of the scale that is used for a block. */
    private interface Place {
        int of(int row, int column, Size grid);
    }

    private static final String FLUSHED = "float16 scales flushed to zero where subnormal";
    private static final String LAYOUT = "Check the layout and the strides of the scales.";
    private static final String PACKING =
            "Most formats put the even element in the low nibble. ggml puts element j there, and j + 16 in the high one.";

    static final List<Misreading> ALL = List.of(
            scalesFrom("transposed scales", (row, column, grid) -> column * grid.rows() + row),
            scalesFrom("transposed scales", (row, column, grid) -> {
                int flat = row * grid.columns() + column;
                return flat % grid.rows() * grid.columns() + flat / grid.rows();
            }),
            scalesFrom(
                    "scales shifted by one",
                    (row, column, grid) -> Math.floorMod(row * grid.columns() + column + 1, grid.elements())),
            scalesFrom(
                    "scales shifted by one",
                    (row, column, grid) -> Math.floorMod(row * grid.columns() + column - 1, grid.elements())),
            scalesFrom(
                    "scales shifted by one",
                    (row, column, grid) -> row * grid.columns() + (column + 1) % grid.columns()),
            scalesFrom(
                    "scales shifted by one",
                    (row, column, grid) -> row * grid.columns() + Math.floorMod(column - 1, grid.columns())),
            scalesFrom(
                    "scales shifted by one",
                    (row, column, grid) -> row * grid.columns() + Math.min(column + 1, grid.columns() - 1)),
            scalesFrom("scales shifted by one", (row, column, grid) -> row * grid.columns() + Math.max(column - 1, 0)),
            scalesFrom(
                    "plain scales read as swizzled",
                    (row, column, grid) -> Scaling.swizzled(row, column, grid.columns())),
            scalesFrom("swizzled scales read as plain", Misreading::unswizzled),
            scalesFrom("the first scale used for every block", (row, column, grid) -> 0),
            scalesFrom("each row's first scale used for all its blocks", (row, column, grid) -> row * grid.columns()),
            scalesFrom("the first row's scales used for every row", (row, column, grid) -> column),
            codesAs("signed codes read as unsigned", (code, count) -> code < 0 ? code + count : code),
            codesAs("unsigned codes read as signed", (code, count) -> code >= count / 2 ? code - count : code),
            new Misreading(
                    "a global scale that is multiplied where it divides, or the reverse,",
                    "ModelOpt's weight_scale_2 multiplies, and compressed-tensors' weight_global_scale divides.",
                    operand -> operand.scaling().tensorScale() != 1,
                    (operand, index) ->
                            operand.at(index) / Math.pow(operand.scaling().tensorScale(), 2)),
            new Misreading(
                    "scales that divide where they multiply",
                    "weight_scale_inv multiplies too, in spite of its name.",
                    operand -> true,
                    (operand, index) ->
                            operand.centred(index) / operand.scaling().multiplier(operand.blockOf(index))),
            new Misreading(
                    "forgotten scales", "Check that the scales reach the kernel.", operand -> true, Scaled::centred),
            codesFrom("swapped nibbles", column -> column ^ 1),
            codesFrom("swapped nibbles", column -> column ^ 16),
            codesFrom(
                    "ggml's nibbles read as neighbours",
                    column -> column / 32 * 32 + column % 32 / 2 + column % 2 * 16),
            codesFrom(
                    "neighbouring nibbles read in ggml's order",
                    column -> column / 32 * 32 + column % 16 * 2 + column % 32 / 16),
            zeroOffBy(1),
            zeroOffBy(-1));

    /** A 16-bit kernel may do these honestly, so they only ever explain a result that has already failed. */
    static final List<Misreading> NARROW_SCALES = List.of(
            scalesIn("scales rounded to float16", FloatFormat.FP16::round),
            scalesIn("scales rounded to bfloat16", FloatFormat.BF16::round),
            scalesIn(FLUSHED, Misreading::flushed),
            scalesIn(FLUSHED, scale -> flushed(FloatFormat.FP16.round(scale))));

    private static double flushed(double scale) {
        return Math.abs(scale) < FloatFormat.FP16.minNormal() ? 0 : scale;
    }

    private static Misreading scalesFrom(String what, Place place) {
        return new Misreading(
                what, LAYOUT, operand -> operand.scaling().scales().size() > 1, (operand, index) -> {
                    Size grid = Size.of(operand.scaling().scales());
                    int block = operand.blockOf(index);
                    int used = place.of(block / grid.columns(), block % grid.columns(), grid);
                    return used < 0 || used >= grid.elements()
                            ? 0
                            : operand.centred(index) * operand.scaling().multiplier(used);
                });
    }

    /** The scale that the swizzled layout has where the plain one has this block's; -1 for padding. */
    private static int unswizzled(int row, int column, Size grid) {
        int at = row * grid.columns() + column;
        int across = Parallel.ceilDiv(grid.columns(), 4);
        int realRow = at / 512 / across * 128 + at % 16 / 4 * 32 + at % 512 / 16;
        int realColumn = at / 512 % across * 4 + at % 4;
        return realColumn < grid.columns() ? realRow * grid.columns() + realColumn : -1;
    }

    private static Misreading codesFrom(String what, IntUnaryOperator column) {
        return new Misreading(what, PACKING, operand -> operand.code().width() == 4, (operand, index) -> {
            int used = column.applyAsInt(index % operand.columns());
            int block = operand.blockOf(index);
            return used >= operand.columns()
                    ? 0
                    : operand.codes().get(index / operand.columns(), used)
                                    * operand.scaling().multiplier(block)
                            - operand.scaling().offset(block);
        });
    }

    private static Misreading scalesIn(String what, DoubleUnaryOperator stored) {
        return new Misreading(
                what,
                "Keep the scales in the format that they came in, subnormals included.",
                operand -> true,
                (operand, index) -> operand.centred(index)
                        * stored.applyAsDouble(operand.scaling().multiplier(operand.blockOf(index))));
    }

    /** The reading takes a code, and how many codes there are. */
    private static Misreading codesAs(String what, DoubleBinaryOperator reading) {
        return new Misreading(
                what,
                "Check how each byte or nibble is widened. Java's bytes are signed.",
                operand -> operand.code().isInteger(),
                (operand, index) -> {
                    double code = operand.codes().at(index);
                    return operand.at(index)
                            + (reading.applyAsDouble(code, 1 << operand.code().width()) - code)
                                    * operand.scaling().multiplier(operand.blockOf(index));
                });
    }

    private static Misreading zeroOffBy(int shift) {
        return new Misreading(
                "a zero point that is off by one",
                "GPTQ's first format stores each zero point less one; its second, and AWQ, do not.",
                operand -> operand.code().isInteger(),
                (operand, index) ->
                        operand.at(index) + shift * operand.scaling().multiplier(operand.blockOf(index)));
    }
}
