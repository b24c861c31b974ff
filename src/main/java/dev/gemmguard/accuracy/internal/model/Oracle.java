package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.accuracy.internal.reference.Extent;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;

/** An operation's knowledge of some elements of its result. It is all that a new operation must supply. */
public interface Oracle {
    /** The default profile's limit on one element, for questions that a profile without one still needs answered. */
    double USUAL_LIMIT = 8;

    /** Each cause is computed on this many multiply-adds, in 16 to 48 elements. */
    int WORK_OF_A_CAUSE = 1 << 16;

    /** The same oracle for other elements. */
    Oracle within(Window window);

    /** The same oracle for one result, where honest kernels have a choice of answers. The limit is that on one element. */
    default Oracle fittedTo(Dense result, Recipe mode, boolean truncation, double limit) {
        return this;
    }

    /** A reading of the operation with wider scales and no jumps, for a result that this one leaves undecided. */
    default Optional<SecondReading> secondReading() {
        return Optional.empty();
    }

    /** The note says how it differs. */
    record SecondReading(Oracle oracle, String note) {}

    Window window();

    /** A power of two near the largest possible value. Sums of squares and variances are in this unit, so that they stay in range. */
    double unit();

    /** The float64 reference. */
    double[] values(Recipe mode);

    /** Per element, the sum of the squares of the terms that make it. */
    double[] squares();

    /** What an honest kernel's error is like in a mode. */
    Model model(Recipe mode, boolean truncation);

    /** Some elements, ready to be computed in other ways. */
    Sample sample(int[] indices);

    /** The one sample that fingerprints are taken from. */
    default Sample grid() {
        return sample(window().grid(512));
    }

    /** The inputs, for saying which of them a mode cannot hold. */
    default List<Operand> operands() {
        return List.of();
    }

    default Wording wording() {
        return Wording.GENERAL;
    }

    /** What messages call the arithmetic that the scales are those of. */
    default String arithmetic(Recipe mode) {
        return mode.toString();
    }

    /** Whether a kernel of the mode has scales to apply. */
    default boolean hasScales(Recipe mode) {
        return false;
    }

    /** Whether a kernel of the mode gives a sum of integers, with nothing after it. */
    default boolean isExact(Recipe mode) {
        return false;
    }

    /** Without one, only {@link #limits} apply, and no fingerprint is read. */
    default boolean hasErrorModel() {
        return true;
    }

    /** Whether the rounding of its operands can be read from a result that is within its budget. */
    default boolean hasFingerprint() {
        return hasErrorModel();
    }

    /** The reference alone, where that costs less than {@link #values}. */
    default double[] reference() {
        return values(Presets.FP32);
    }

    /** The elements on which the causes of a failure are tried. */
    default int[] witnesses(BitSet bad) {
        return Spread.among(
                bad, Math.max(16, Math.min(48, WORK_OF_A_CAUSE / window().of().depth())));
    }

    /** The profile's limits as they hold for this operation. */
    default Tolerance limits(Tolerance profile) {
        return profile;
    }

    /** Whether the data is meant to reach beyond narrow formats, so that a result which rightly overflows is no fault. */
    default boolean mayOverflow() {
        return false;
    }

    /** The factors, where the result is their product and nothing more. */
    default Optional<Factors> factors() {
        return Optional.empty();
    }

    /** Whether libraries give several answers for the element, which {@link Model#accepts} knows. */
    default boolean hasSeveralAnswers(int index) {
        return false;
    }

    /** What a plain cap must allow on top, in the result's own unit, on data that its author did not choose. */
    default double roomBesideCap(int index, Recipe mode) {
        return 0;
    }

    /** One input's name, its range of magnitudes, and the part of a mode that rounds it. */
    record Operand(String name, Extent extent, Function<Recipe, Input> input) {}

    /** The errors of honest kernels in one mode. */
    interface Model {
        Noise noise(int index);

        /** The model for a result with these errors, where honest kernels come in forms that differ widely. */
        default Model fittedTo(IntToDoubleFunction errors) {
            return this;
        }

        /** How many elements have errors of their own, where many share one rounding. */
        default double independent() {
            return Double.POSITIVE_INFINITY;
        }

        /** Whether an element's replay says something of the others in its row and its column. */
        default boolean sharesErrorsAlongLines() {
            return true;
        }

        /** A fault that the result shows although it is within its limits. */
        default Optional<Finding> faultWithinLimits() {
            return Optional.empty();
        }

        default Remarks remarks(boolean hasFailed) {
            return Remarks.NONE;
        }

        /** Why a result that is within its limits, after replays that widened them so far, is not known to be right. */
        default Optional<String> doubt(double widening) {
            return Optional.empty();
        }

        /** The same for a row whose limits are so wide that garbage would be within them too. */
        default Optional<String> doubtOfRows() {
            return Optional.empty();
        }

        /** Whether a value that it {@link #accepts} is neither known to be right nor known to be wrong. */
        default boolean cannotJudge(int index) {
            return false;
        }

        /** Whether a value that is not the reference is right all the same, within so many scales. */
        default boolean accepts(int index, double value, double scales) {
            return false;
        }

        /** Fills in the variances and drifts of a run of elements. An override can do it in loops that vectorise. */
        default void load(
                int first, int count, double[] references, double[] squares, double[] variances, double[] drifts) {
            for (int j = 0; j < count; j++) {
                Noise noise = noise(first + j);
                variances[j] = noise.scale() * noise.scale();
                drifts[j] = noise.drift();
            }
        }

        /** Recomputes elements in honest arithmetic, for data on which errors pile up as no formula foresees. */
        default IntFunction<Replayed> replay() {
            return index -> new Replayed(noise(index), 0, 0, 0);
        }
    }

    /** An element's noise, raised to what a replay met, and the signed errors of rounding A, rounding B and adding in order. */
    record Replayed(Noise noise, double ofA, double ofB, double ofSums) {}
}
