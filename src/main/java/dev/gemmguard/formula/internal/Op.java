package dev.gemmguard.formula.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** The primitives of a formula. None holds its result's sizes, so each applies as it is to a part of its arguments. */
public sealed interface Op {
    /** The bound is that of an index. */
    record Input(int index, String name, Domain domain, int bound) implements Op {}

    record Constant(Dense values) implements Op {}

    /** Constants that are read each time a step needs them, so that a model never has to fit the heap. */
    record Weight(Supplier<Dense> values) implements Op {}

    /** The arguments broadcast. */
    record Apply(Fn function) implements Op {}

    /** The second argument where the first is not zero, and otherwise the third. */
    record Where() implements Op {}

    /**
     * Transposes, slices, repeats and slides windows.
     *
     * @param axes for each axis of the result, the argument's that it runs along, or -1 where it repeats
     * @param steps how far each goes along that axis for one of its own elements
     * @param starts for each axis of the argument, where the first element lies
     */
    record View(List<Integer> axes, List<Integer> steps, List<Integer> starts) implements Op {}

    record Reshape() implements Op {}

    record Join(int axis) implements Op {}

    /** The first argument's elements at the flat indices in the second. */
    record Pick() implements Op {}

    /** The reverse: the first argument's elements, added up at the flat indices in the second. */
    record Scatter() implements Op {}

    /** This and the next three work along the last axis. */
    record Largest() implements Op {}

    /** The places of the elements from the largest down. It is settled where either order of two near ones gives the same. */
    record Rank(boolean isSettled) implements Op {}

    record RunningSum() implements Op {}

    record Sum(boolean isMean) implements Op {}

    /** A sum that really passes through a format, in so many lanes. Only hypotheses have one. */
    record NarrowSum(FloatFormat format, int lanes) implements Op {}

    /** Matrices in the last two axes; the others broadcast. */
    record Product() implements Op {}

    /** Its argument, which a kernel may round to a format that can depend on the mode. */
    record MayRound(Function<Recipe, FloatFormat> format) implements Op {
        public static final MayRound AS_RESULTS = new MayRound(Recipe::output);
    }

    /** Its argument, which a mode may round or quantise. Before any draw, it becomes a step that says which. */
    record MayKeep(Function<Recipe, dev.gemmguard.precision.internal.Input> kept) implements Op {}

    /** Its argument, which a kernel may quantise in blocks along the last axis. That is noise, and no jump. */
    record MayQuantise(Scheme scheme) implements Op {}

    /** Its argument, really quantised in that way. */
    record Quantised(Scheme scheme) implements Op {}

    /** Its first argument, a sum of as many terms as the second says. A few kernels of a mode keep its running total in a narrow format. */
    record MayAddIn(Function<Recipe, FloatFormat> format) implements Op {}

    /** Its argument, which a quantiser has rounded to whole numbers. If that is noise, the argument has not been rounded yet. */
    record Codes(boolean isNoise) implements Op {}

    /** Its argument, each of whose rows gives a distribution through a softmax. */
    record Logits() implements Op {}

    /** Its argument, which a kernel may get wrong by this share at most. */
    record Within(double relative) implements Op {}

    /** Its argument, with as large a backward error as so many roundings make, which a stable algorithm may have. */
    record Moved(double roundings) implements Op {}

    /** Its argument, which is a choice between a result and zero. Where that is zero, a kernel may give anything. */
    record Judged() implements Op {}

    /** Its argument, computed once more in some other way, so with errors that are as large and have nothing to do with the first. */
    record Again() implements Op {}

    /** Its argument, which a kernel may give in any order along the last axis. */
    record AnyOrder() implements Op {}

    /** Zero, for a choice that is taken as made. It is 1 in a run whose errors make the argument, the choice's margin, negative. */
    record Doubt() implements Op {}

    /** Its argument, really rounded. */
    record Rounded(FloatFormat format, Rounding rounding) implements Op {}

    /**
     * Its first argument. The second is what kernels are known to compute in its place, by mistake.
     *
     * @param cancels whether the mistake is a form that is exact, but loses its digits in a subtraction
     */
    record Mistake(String what, String advice, boolean cancels) implements Op {}

    /** Whether it is a constant or a weight. */
    default boolean isFixed() {
        return this instanceof Constant || this instanceof Weight;
    }

    /** Whether its result holds its arguments' own values. */
    default boolean onlyMoves() {
        return keepsValues()
                || this instanceof View
                || this instanceof Join
                || this instanceof Pick
                || this instanceof Largest
                || this instanceof Where;
    }

    /** Whether its result is its first argument, element for element. */
    default boolean keepsValues() {
        return this instanceof Reshape
                || this instanceof MayRound
                || this instanceof MayKeep
                || this instanceof Codes
                || this instanceof MayAddIn
                || this instanceof MayQuantise
                || this instanceof Logits
                || this instanceof Within
                || this instanceof Judged
                || this instanceof Moved
                || this instanceof Again
                || this instanceof AnyOrder
                || this instanceof Mistake;
    }
}
