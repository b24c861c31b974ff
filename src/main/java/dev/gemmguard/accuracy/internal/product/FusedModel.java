package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;

/** A product's errors, carried through a bias and an activation. */
final class FusedModel implements Oracle.Model {
    /** An error of this many scales may still be honest, and may reach where the activation is steeper. */
    private static final double REACH = 16;

    /** Times float32's roundoff and the argument: what libraries' erf, tanh and exp are off by. */
    private static final double APPROXIMATION = 3;

    private final FusedOracle oracle;
    private final Oracle.Model ofProduct;
    private final Recipe mode;
    private final boolean truncation;
    private final Activation activation;
    private final double unit;
    private final ErrorModel ofSteps;
    private final Residual ofBias;
    private final double[] sums;
    private final double[] results;

    FusedModel(FusedOracle oracle, Oracle.Model ofProduct, Recipe mode, boolean truncation) {
        this.oracle = oracle;
        this.ofProduct = ofProduct;
        this.mode = mode;
        this.truncation = truncation;
        activation = oracle.layer.activation();
        unit = oracle.unit();
        ofSteps = new ErrorModel(mode, oracle.product.steps(), false, false, unit);
        // The bias may be stored as the weights are, or as the result is.
        FloatFormat asWeights = biasBesideWeights(mode, oracle.hasScales(mode));
        ofBias =
                new Residual(Input.of(asWeights.bits() < mode.output().bits() ? asWeights : mode.output()), truncation);
        sums = oracle.product.values(mode);
        results = oracle.values(mode);
    }

    /** A bias has no scale, so beside scaled weights it has the format that they had before they were quantised. */
    private static FloatFormat biasBesideWeights(Recipe mode, boolean hasScales) {
        Input weights = mode.b();
        if (hasScales && weights.format().width() == Byte.SIZE) {
            return FloatFormat.BF16;
        }
        if (hasScales && weights.isQuantised()) {
            return mode.base().b().format();
        }
        return weights.format();
    }

    @Override
    public Oracle.Model fittedTo(IntToDoubleFunction errors) {
        return new FusedModel(oracle, ofProduct.fittedTo(errors), mode, truncation);
    }

    @Override
    public Noise noise(int index) {
        return carry(index, ofProduct.noise(index));
    }

    @Override
    public IntFunction<Oracle.Replayed> replay() {
        IntFunction<Oracle.Replayed> replay = ofProduct.replay();
        return index -> carry(index, replay.apply(index));
    }

    private Noise carry(int index, Noise noise) {
        double bias = oracle.bias(index);
        double argument = sums[index] + bias;
        // The sum may start from the bias. Unfused, the product and then the biased sum are each stored as outputs.
        Noise started = ofSteps.noise(bias / unit, 0, 0, 1);
        double variance = noise.sums()
                + started.sums()
                + Math.pow(ofBias.of(bias) / unit, 2)
                + noise.output()
                + Math.pow(errorOfStoring(argument), 2);
        double drift = noise.drift() + started.drift();
        double slope =
                activation.steepest(argument, REACH * unit * Math.sqrt(noise.inputs() + variance + drift * drift));
        double ofActivation = errorOfActivation(argument);
        return new Noise(
                slope * slope * noise.inputs(),
                slope * slope * variance + ofActivation * ofActivation,
                slope * drift,
                ofSteps.noise(results[index] / unit, 0, 0, 0).output());
    }

    /** Without an activation the biased sum is the result, whose rounding is counted as the output's. */
    private double errorOfStoring(double argument) {
        return activation == Activation.NONE
                ? 0
                : ErrorModel.ROUNDING * mode.output().unitRoundoff() / unit * argument;
    }

    private double errorOfActivation(double argument) {
        if (!activation.isCurved()) {
            return 0;
        }
        double roundoff = Math.max(
                mode.storage().unitRoundoff(), mode.accumulator().format().unitRoundoff());
        return APPROXIMATION * roundoff * argument / unit;
    }

    private Oracle.Replayed carry(int index, Oracle.Replayed met) {
        double bias = oracle.bias(index);
        double slope = activation.steepest(sums[index] + bias, 0);
        double lost = (ofBias.input().keep(bias, mode.rounding()) - bias) / unit;
        return new Oracle.Replayed(
                carry(index, met.noise()),
                slope * met.ofA(),
                slope * (met.ofB() + (Double.isFinite(lost) ? lost : 0)),
                slope * met.ofSums());
    }
}
