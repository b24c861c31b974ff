package dev.gemmguard.precision.internal;

import java.util.Comparator;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The one description of an arithmetic. Presets, declared modes and measurements are all values of it.
 *
 * @param preset the name of the preset that it is spelt from
 * @param round how operands are rounded; empty for either way to nearest
 * @param promote after how many products the sum moves into float32 and restarts; 0 for never
 * @param partials the format of split-K partial sums, where it is not the accumulator's
 * @param scores the format that attention's scores are rounded to, if they are
 */
public record Recipe(
        String preset,
        Input a,
        Input b,
        Optional<Rounding> round,
        Accumulator accumulator,
        int promote,
        Optional<FloatFormat> partials,
        FloatFormat output,
        Optional<FloatFormat> scores,
        Algorithm algorithm,
        OtherSteps steps,
        Decoding decoding) {

    /** How the products are arranged. Each way but the first is faster, and costs accuracy. */
    public enum Algorithm {
        DIRECT("direct"),
        WINOGRAD("winograd"),
        THREE_PRODUCTS("3m"),
        /** Attention that multiplies Q by the scale first, and rounds it to the operands' format again. */
        PRESCALED("prescaled"),
        /** Attention whose running output stays in the tensor core's accumulator over all keys. */
        UNPROMOTED("unpromoted"),
        /** Any way to compute a formula that is exact for inputs a few roundings away. */
        STABLE("stable");

        private final String spelling;

        Algorithm(String spelling) {
            this.spelling = spelling;
        }

        @Override
        public String toString() {
            return spelling;
        }
    }

    /** Reads {@code PRESET+key=value+...}. */
    public static Recipe parse(String text) {
        return Spelling.parse(text);
    }

    public Recipe withInputs(Input newA, Input newB) {
        return new Recipe(
                preset, newA, newB, round, accumulator, promote, partials, output, scores, algorithm, steps, decoding);
    }

    public Recipe withRound(Optional<Rounding> rounding) {
        return new Recipe(
                preset, a, b, rounding, accumulator, promote, partials, output, scores, algorithm, steps, decoding);
    }

    public Recipe withSums(Accumulator newAccumulator, int newPromote, Optional<FloatFormat> newPartials) {
        return new Recipe(
                preset,
                a,
                b,
                round,
                newAccumulator,
                newPromote,
                newPartials,
                output,
                scores,
                algorithm,
                steps,
                decoding);
    }

    public Recipe withOutput(FloatFormat format) {
        return new Recipe(
                preset, a, b, round, accumulator, promote, partials, format, scores, algorithm, steps, decoding);
    }

    public Recipe withScores(FloatFormat format) {
        return new Recipe(
                preset,
                a,
                b,
                round,
                accumulator,
                promote,
                partials,
                output,
                Optional.of(format),
                algorithm,
                steps,
                decoding);
    }

    public Recipe withAlgorithm(Algorithm other) {
        return new Recipe(preset, a, b, round, accumulator, promote, partials, output, scores, other, steps, decoding);
    }

    public Recipe withSteps(OtherSteps other) {
        return new Recipe(
                preset, a, b, round, accumulator, promote, partials, output, scores, algorithm, other, decoding);
    }

    public Recipe withDecoding(Decoding other) {
        return new Recipe(preset, a, b, round, accumulator, promote, partials, output, scores, algorithm, steps, other);
    }

    /** Eager code in a narrow format, whose scores and results are steps too. */
    public Recipe withSteps(FloatFormat format) {
        return format.holds(storage())
                ? this
                : withSteps(new OtherSteps(Optional.of(format), steps.functionBits()))
                        .withScores(format)
                        .withOutput(output.holds(format) ? format : output);
    }

    /** The format of a formula's steps. */
    public FloatFormat stepFormat() {
        return steps.format().orElse(storage());
    }

    /** The same parts, spelt from another preset. */
    Recipe from(Recipe base) {
        return new Recipe(
                base.preset, a, b, round, accumulator, promote, partials, output, scores, algorithm, steps, decoding);
    }

    /** The same parts, spelt from the preset that needs the fewest keys. */
    public Recipe simplest() {
        return Spelling.simplest(withInputs(plainest(a), plainest(b)));
    }

    private Input plainest(Input input) {
        return input.scheme().map(Scheme::withAnyRule).map(Input::of).orElse(handedOver(input));
    }

    /** Whether the kernel itself quantises an operand. */
    public boolean quantises() {
        return a.isQuantised() || b.isQuantised();
    }

    /** Whether products and sums are exact, so that only scales and the output can round. */
    public boolean isInteger() {
        return preset.equals(Presets.INT8.preset);
    }

    public Input input(boolean ofA) {
        return ofA ? a : b;
    }

    /** No kernel keeps more of an operand than it is given. */
    public Input handedOver(Input input) {
        return storage().holds(input.format()) ? input : Input.of(storage());
    }

    /** The preset that this is spelt from, without the keys. */
    public Recipe base() {
        return Presets.named(preset);
    }

    public boolean isPreset() {
        return equals(base());
    }

    /** Whether the operands are handed over as float64. */
    public boolean isWide() {
        return preset.equals(Presets.FP64.preset);
    }

    /** The format in which the operands are handed over. */
    public FloatFormat storage() {
        return isWide() ? FloatFormat.FP64 : FloatFormat.FP32;
    }

    /** Whether the preset is one that runs on tensor cores. */
    public boolean usesTensorCores() {
        return base().a.format() != storage();
    }

    public Rounding rounding() {
        return round.orElse(Rounding.NEAREST_EVEN);
    }

    public boolean isSplit() {
        return a.terms() > 1 || b.terms() > 1;
    }

    /** Whether the product of A's and B's given terms is computed: two terms each drop the product of the low ones. */
    public boolean multiplies(int termOfA, int termOfB) {
        return a.terms() != 2 || b.terms() != 2 || termOfA + termOfB < 2;
    }

    /** How many products of terms stand for one of operands. */
    public int products() {
        return a.terms() * b.terms() - (multiplies(1, 1) ? 0 : 1);
    }

    /** The narrowest format that a result passes through. */
    public FloatFormat result() {
        return Stream.concat(Stream.of(output, accumulator.format()), partials.stream())
                .min(Comparator.comparingInt(FloatFormat::bits))
                .orElseThrow();
    }

    /** The one definition of "at least as precise as": no part is coarser, or has less range, than the ceiling's. */
    public boolean isAtLeast(Recipe ceiling) {
        Predicate<FloatFormat> asGoodAsSums =
                format -> Accumulator.nearest(format).isAtLeast(ceiling.accumulator)
                        || ceiling.partials.filter(format::holds).isPresent();
        boolean promotesAsOften = ceiling.promote == 0
                || (promote > 0 && promote <= ceiling.promote)
                || accumulator.isAtLeast(Accumulator.TENSOR_CORE);
        return a.isAtLeast(ceiling.a)
                && b.isAtLeast(ceiling.b)
                && (rounding() != Rounding.TRUNCATE || ceiling.rounding() == Rounding.TRUNCATE)
                && accumulator.isAtLeast(ceiling.accumulator)
                && promotesAsOften
                && steps.isAtLeast(ceiling.steps)
                && decoding.isAtLeast(ceiling.decoding)
                && partials.map(asGoodAsSums::test).orElse(true)
                && scores.map(format -> format.holds(ceiling.scores.orElse(ceiling.accumulator.format())))
                        .orElse(true)
                && (algorithm == Algorithm.DIRECT || algorithm == ceiling.algorithm)
                && (output.holds(ceiling.output) || output.holds(ceiling.result()));
    }

    /** The canonical spelling, which {@link #parse} reads. */
    @Override
    public String toString() {
        return Spelling.of(this);
    }

    /** A formula states its own quantising and algorithm, so a mode that has such keeps only its output there. */
    public Recipe ofFormulas() {
        return quantises() || isInteger() || (algorithm != Algorithm.DIRECT && algorithm != Algorithm.STABLE)
                ? Presets.FP32.withOutput(output())
                : this;
    }
}
