package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** A product of codes, with the scales applied as libraries apply them. */
final class ScaledChains {
    /** An operand's codes, and for each of its lines and each position along k, their multiplier. */
    private record Side(Dense codes, Optional<Scaled> scaled, boolean isA) {
        static Side of(Dense operand, boolean isA) {
            return operand instanceof Scaled scaled
                    ? new Side(
                            Dense.generate(
                                    scaled.rows(),
                                    scaled.columns(),
                                    false,
                                    (row, column) -> scaled.centred(row * scaled.columns() + column)),
                            Optional.of(scaled),
                            isA)
                    : new Side(operand, Optional.empty(), isA);
        }

        int length() {
            return scaled.map(each -> isA
                            ? each.scaling().block().columns()
                            : each.scaling().block().rows())
                    .orElse(Integer.MAX_VALUE);
        }

        double scale(int line, int position) {
            return scaled.isEmpty()
                    ? 1
                    : scaled.get()
                            .scaling()
                            .multiplier(
                                    isA
                                            ? scaled.get().scaling().blockOf(line, position)
                                            : scaled.get().scaling().blockOf(position, line));
        }
    }

    private ScaledChains() {}

    /** Each stretch of k that shares its scales is summed from zero, and joins the total in one fused multiply-add. */
    static Dense multiply(Dense a, Dense b, Dense seed, BinaryOperator<Dense> sums) {
        Side left = Side.of(a, true);
        Side right = Side.of(b, false);
        int n = b.columns();
        float[] total = seed.toFloats();
        for (int from = 0, to; from < a.columns(); from = to) {
            int first = from;
            to = (int) Math.min(
                    a.columns(),
                    Math.min(
                            (from / left.length() + 1L) * left.length(),
                            (from / right.length() + 1L) * right.length()));
            int[] positions = IntStream.range(from, to).toArray();
            Dense part = sums.apply(
                    left.codes().selectColumns(positions), right.codes().selectRows(positions));
            double[] ofColumns = IntStream.range(0, n)
                    .mapToDouble(column -> right.scale(column, first))
                    .toArray();
            for (int row = 0; row < a.rows(); row++) {
                float ofRow = (float) left.scale(row, from);
                for (int column = 0, index = row * n; column < n; column++, index++) {
                    total[index] = Math.fma(ofRow * (float) ofColumns[column], (float) part.at(index), total[index]);
                }
            }
        }
        return Dense.wrap(a.rows(), n, total);
    }

    /** Empty unless both operands are in a format that Blackwell's units scale by themselves. */
    static Optional<Dense> onBlackwell(Dense a, Dense b, Dense seed) {
        if (!(a instanceof Scaled left && b instanceof Scaled right)
                || left.code().isInteger()
                || right.code().isInteger()
                || left.scaling().block().columns() != right.scaling().block().rows()) {
            return Optional.empty();
        }
        int length = left.scaling().block().columns();
        boolean isMx = length == 32 && hasPowersOfTwo(left) && hasPowersOfTwo(right);
        if (left.code() == Code.E2M1 && right.code() == Code.E2M1 && (isMx || length == 16)) {
            float alpha = (float) left.scaling().tensorScale()
                    * (float) right.scaling().tensorScale();
            Dense sums = Fp4Chains.multiply(left, right);
            return Optional.of(Dense.generate(
                    seed.rows(),
                    seed.columns(),
                    false,
                    (row, column) -> Math.fma(alpha, (float) sums.get(row, column), (float) seed.get(row, column))));
        }
        return Card.B200_NATIVE
                .unit(FloatFormat.E4M3, FloatFormat.E4M3, FloatFormat.FP32)
                .filter(unused -> isMx)
                .map(BlockUnit.class::cast)
                .map(unit -> Chains.multiply(
                        new BlockUnit(
                                FloatFormat.FP32,
                                FloatFormat.FP32,
                                FloatFormat.FP32,
                                unit.size(),
                                unit.alignedBits(),
                                unit.resultBits(),
                                unit.floor()),
                        a,
                        b,
                        seed.stored(false)));
    }

    private static boolean hasPowersOfTwo(Scaled operand) {
        return operand.scaling().tensorScale() == 1
                && operand.scaling().scales().find(scale -> scale != Lanes.leadingPower(scale)) < 0;
    }
}
