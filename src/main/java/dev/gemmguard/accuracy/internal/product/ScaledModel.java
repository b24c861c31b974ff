package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;

/** What scales and zero points add to a product's errors. Kernels apply them before the sum, after it, or block by block. */
final class ScaledModel implements Oracle.Model {
    /** Two tensor scales, two block scales, and a code's conversion, each of a product or of the whole sum. */
    private static final int ROUNDINGS = 5;

    private final Oracle.Model unscaled;
    private final ProductOracle oracle;
    private final double[] values;
    private final double perSquare;
    private final double underflow;
    private final Optional<Oracle.Model> ofRawCodes;
    private final double rawToUnits;
    private final IntToDoubleFunction ofBlockSums;

    ScaledModel(Oracle.Model unscaled, ProductOracle oracle, Recipe mode) {
        this.unscaled = unscaled;
        this.oracle = oracle;
        values = oracle.values(mode);
        perSquare = ROUNDINGS * Math.pow(ErrorModel.ROUNDING * mode.storage().unitRoundoff(), 2);
        // Two scales are multiplied in float32, where their product can be subnormal while the result is not.
        underflow = Math.pow(
                largestCode(true, mode)
                        * largestCode(false, mode)
                        * oracle.k()
                        * mode.storage().minSubnormal()
                        / 8
                        / oracle.unit(),
                2);
        Optional<ProductOracle> raw = oracle.factors.inputs.stream().noneMatch(ScaledModel::isStoredRaised)
                ? Optional.empty()
                : Optional.of(new ProductOracle(
                        new Factors(
                                oracle.factors.lowering,
                                oracle.factors.inputs.stream()
                                        .map(ScaledModel::raw)
                                        .toList()),
                        oracle.window()));
        Recipe sums = mode.isInteger() || mode.isWide() ? mode.base() : Presets.FP32;
        ofRawCodes = raw.map(own -> new ProductModel(own, sums, false, oracle.sumsExactly(mode)));
        rawToUnits = raw.map(own -> own.unit() / oracle.unit()).orElse(1.0);
        ofBlockSums = BlockSums.variances(oracle, mode);
    }

    private double largestCode(boolean ofA, Recipe mode) {
        return oracle.factors.code(ofA, mode).map(Code::max).orElse(1.0);
    }

    private static boolean isStoredRaised(Dense operand) {
        return operand instanceof Scaled scaled
                && (scaled.scaling().offsets().isPresent() || scaled.code() == Code.INT4);
    }

    /** A kernel may multiply the unsigned codes and take the zero point's share off afterwards, so that large sums cancel. */
    private static Dense raw(Dense operand) {
        return !(operand instanceof Scaled scaled) || !isStoredRaised(scaled)
                ? operand
                : Dense.generate(
                        operand.rows(),
                        operand.columns(),
                        true,
                        (row, column) -> (scaled.codes().get(row, column)
                                        - Math.min(0, scaled.code().min()))
                                * scaled.scaling().multiplier(scaled.scaling().blockOf(row, column)));
    }

    @Override
    public Noise noise(int index) {
        return raised(unscaled.noise(index), index);
    }

    private Noise raised(Noise noise, int index) {
        double value = values[index] / oracle.unit();
        double ofZeros =
                ofRawCodes.isEmpty() ? 0 : ofRawCodes.get().noise(index).scale() * rawToUnits;
        return new Noise(
                noise.inputs(),
                noise.sums()
                        + underflow
                        + perSquare * (value * value + oracle.squares()[index])
                        + 2 * ofZeros * ofZeros
                        + ofBlockSums.applyAsDouble(index),
                noise.drift(),
                noise.output());
    }

    @Override
    public IntFunction<Oracle.Replayed> replay() {
        IntFunction<Oracle.Replayed> replay = unscaled.replay();
        return index -> {
            Oracle.Replayed met = replay.apply(index);
            return new Oracle.Replayed(raised(met.noise(), index), met.ofA(), met.ofB(), met.ofSums());
        };
    }
}
