package dev.gemmguard.accuracy.internal.code;

import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.model.Wording;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.operation.Model;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One result of plain code. Its own run is the reference, and runs with other roundings give the scales. */
public final class CodeOracle implements Oracle {
    private static final int FIRST_RUNS = 8;
    private static final int MORE_RUNS = 32;

    private final PlainCode code;
    private final List<Dense> inputs;
    private final Window window;
    private final @Nullable CodeModel fitted;

    public CodeOracle(PlainCode code, List<Dense> inputs, Window window) {
        this(code, inputs, window, null);
    }

    private CodeOracle(PlainCode code, List<Dense> inputs, Window window, @Nullable CodeModel fitted) {
        this.code = code;
        this.inputs = inputs;
        this.window = window;
        this.fitted = fitted;
    }

    private boolean isWhole() {
        return code.reference().type() == Numbers.Type.WHOLE;
    }

    @Override
    public Oracle fittedTo(Dense result, Recipe mode, boolean truncation, double limit) {
        double ofInputs = inputs.stream()
                .mapToDouble(input -> RowTypes.rms(input.asDoubles(), 0, input.size()))
                .max()
                .orElse(0);
        IntFunction<CodeModel> fromRuns =
                count -> new CodeModel(new DrawScales(code, mode, ofInputs, count), isWhole(), result, mode, limit);
        CodeModel first = fromRuns.apply(FIRST_RUNS);
        return new CodeOracle(code, inputs, window, first.wantsMoreRuns(limit) ? fromRuns.apply(MORE_RUNS) : first);
    }

    private CodeModel model() {
        return Objects.requireNonNull(fitted, "the model of plain code comes with a result");
    }

    /** Only its {@link #reference} is for a part of the result. */
    @Override
    public Oracle within(Window other) {
        return new CodeOracle(code, inputs, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return model().unit;
    }

    @Override
    public double[] values(Recipe mode) {
        return fitted != null ? fitted.values : code.reference().values();
    }

    @Override
    public double[] reference() {
        double[] all = code.reference().values();
        return window.cut(Dense.wrap(1, all.length, all)).toDoubles();
    }

    @Override
    public double[] squares() {
        return model().squares;
    }

    @Override
    public Model model(Recipe mode, boolean truncation) {
        return model();
    }

    @Override
    public boolean isExact(Recipe mode) {
        return isWhole();
    }

    @Override
    public Wording wording() {
        return new Wording() {
            @Override
            public String exactResult() {
                return "an integer or a truth value";
            }
        };
    }

    @Override
    public Sample sample(int[] indices) {
        CodeModel model = model();
        return new Sample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                return IntStream.of(indices)
                        .mapToDouble(index -> model.values[index])
                        .toArray();
            }

            @Override
            public List<double[]> computeRuns(Recipe operands, Recipe sums) {
                return List.of(IntStream.of(indices)
                        .mapToDouble(index ->
                                sums.output().round(model.values[index] + USUAL_LIMIT * model.scales.deviations[index]))
                        .toArray());
            }

            @Override
            public Optional<OwnCauses> causes(Recipe mode, double[] results) {
                return Optional.of(OwnCauses.NONE);
            }

            @Override
            public Optional<String> whyNoCauses() {
                return Optional.of("The plain code's roundings are too small to explain that.");
            }
        };
    }

    @Override
    public boolean hasFingerprint() {
        return false;
    }

    @Override
    public boolean mayOverflow() {
        return true;
    }
}
