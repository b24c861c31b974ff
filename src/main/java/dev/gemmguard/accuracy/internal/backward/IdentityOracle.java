package dev.gemmguard.accuracy.internal.backward;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.accuracy.internal.model.PrecomputedOracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Optional;
import java.util.stream.IntStream;

/** Holds an identity to the error of one product in the mode, whose terms are as large as the identity says. */
public final class IdentityOracle extends PrecomputedOracle {
    /** Roots, divisions and building a reflection cost about as much as so many more additions. It matters in small matrices. */
    private static final int FIXED_STEPS = 64;

    private final Identity identity;

    public IdentityOracle(Identity identity, Window window) {
        super(
                window,
                window.cut(identity.target()).toDoubles(),
                identity.sizes(),
                unit -> squares(window.cut(identity.sizes()), unit));
        this.identity = identity;
    }

    private static double[] squares(Dense sizes, double unit) {
        return sizes.map(true, size -> Math.pow(size / unit, 2)).asDoubles();
    }

    @Override
    public Oracle within(Window other) {
        return new IdentityOracle(identity, other);
    }

    /** Both factors were rounded as results, and their errors need not be independent, so all of it may lean one way. */
    @Override
    public Model model(Recipe mode, boolean truncation) {
        ErrorModel model = new ErrorModel(mode, identity.depth() + FIXED_STEPS, truncation, mode.isWide(), unit);
        return new Model() {
            @Override
            public Noise noise(int index) {
                double size = Math.sqrt(squares[index]);
                Noise noise = model.noise(size, squares[index], model.usualInputVariance(squares[index]), 0);
                return new Noise(0, 0, noise.scale(), noise.output());
            }

            @Override
            public Optional<String> doubt(double widening) {
                return identity.doubt();
            }
        };
    }

    /** The solver's steps are not known, so every mode predicts the reference itself. */
    @Override
    public Sample sample(int[] indices) {
        return new IdealSample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                return IntStream.of(indices).mapToDouble(index -> values[index]).toArray();
            }

            @Override
            public Optional<OwnCauses> causes(Recipe mode, double[] results) {
                return Optional.of(OwnCauses.NONE);
            }

            @Override
            public Optional<String> whyNoCauses() {
                return Optional.of(
                        "This is the backward error, which the matrix's conditioning does not excuse. Look for coarser arithmetic, missing pivots, a matrix read in columns, a Cholesky factor with a negative diagonal, or an unstable method.");
            }
        };
    }

    @Override
    public boolean hasFingerprint() {
        return false;
    }
}
