package dev.gemmguard.operation.internal.product;

import dev.gemmguard.internal.Names;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import org.apache.commons.numbers.gamma.Erfc;

/** What follows a layer's sum. */
public enum Activation {
    NONE(z -> z),
    RELU(z -> Math.max(z, 0)),
    GELU(z -> z * Erfc.value(-z / Math.sqrt(2)) / 2),
    GELU_TANH(z -> z * logistic(Math.sqrt(8 / Math.PI) * (z + 0.044715 * z * z * z))),
    SILU(z -> z * logistic(z));

    @SuppressWarnings("ImmutableEnumChecker") // The functions have no state.
    private final DoubleUnaryOperator function;

    Activation(DoubleUnaryOperator function) {
        this.function = function;
    }

    public static Activation parse(String name) {
        return Names.find("activation", name.replace('_', '-'), List.of(values()), Names::of);
    }

    private static double logistic(double z) {
        return 1 / (1 + Math.exp(-z));
    }

    public double apply(double z) {
        return function.applyAsDouble(z);
    }

    /** Whether kernels evaluate it by approximations of their own. */
    public boolean isCurved() {
        return this != NONE && this != RELU;
    }

    /** The largest slope within reach of a point. */
    public double steepest(double z, double reach) {
        if (!isCurved()) {
            return this == NONE || z + reach > 0 ? 1 : 0;
        }
        double step = 1e-6 * Math.max(1, Math.abs(z));
        double steepest = Math.abs(z) < reach ? 0.5 : 0;
        for (int side = -1; side <= 1; side++) {
            steepest = Math.max(
                    steepest, Math.abs(apply(z + side * reach + step) - apply(z + side * reach - step)) / (2 * step));
        }
        return steepest;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
