package dev.gemmguard.accuracy.internal.backward;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.Model;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Holds an identity to the error of one product in the mode, whose terms are as large as the identity says. */
public final class IdentityOracle implements Oracle {
    /** Roots, divisions and building a reflection cost about as much as so many more additions. It matters in small matrices. */
    private static final int FIXED_STEPS = 64;

    private final Identity identity;
    private final Window window;
    private final double[] values;
    private final double[] squares;
    private final double unit;

    public IdentityOracle(Identity identity, Window window) {
        this.identity = identity;
        this.window = window;
        values = window.cut(identity.target()).toDoubles();
        unit = FloatFormat.powerOfTwo(Extent.of(List.of(identity.sizes())).exponent());
        squares = window.cut(identity.sizes())
                .map(true, size -> Math.pow(size / unit, 2))
                .asDoubles();
    }

    @Override
    public Oracle within(Window other) {
        return new IdentityOracle(identity, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return unit;
    }

    @Override
    public double[] values(Recipe mode) {
        return values;
    }

    @Override
    public double[] squares() {
        return squares;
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

    /** No method's own steps are known, so no arithmetic has a prediction. */
    @Override
    public Sample sample(int[] indices) {
        return new Sample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                return IntStream.of(indices).mapToDouble(index -> values[index]).toArray();
            }

            @Override
            public List<double[]> computeRuns(Recipe operands, Recipe sums) {
                return List.of(ideal(operands));
            }

            @Override
            public List<Supplier<Stream<Hypothesis>>> causes(Recipe mode, double[] results) {
                return List.of(Stream::empty);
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
