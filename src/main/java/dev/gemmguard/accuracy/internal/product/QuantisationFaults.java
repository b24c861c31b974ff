package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Miscast;
import dev.gemmguard.accuracy.internal.model.Sides;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.emulation.internal.TensorUnit;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Lines;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Faults in the handling of codes and scales, each of a kind that has shipped. */
final class QuantisationFaults {
    /** What x86 adds to a signed byte to make it unsigned. */
    private static final int UNSIGNED_OFFSET = 128;

    /** The most pieces that split-K is taken to cut a sum into. */
    private static final int MOST_SPLITS = 8;

    private static final Scheme Q8 = Scheme.plain(Code.INT8, 1, 32);

    private final ProductSample sample;
    private final Factors factors;
    private final Recipe mode;
    private final List<Hypothesis> faults = new ArrayList<>();

    private QuantisationFaults(ProductSample sample, Factors factors, Recipe mode) {
        this.sample = sample;
        this.factors = factors;
        this.mode = mode;
    }

    /** Those that are sought in any result, even one within its budget. */
    static List<Hypothesis> ofAnyResult(ProductSample sample, Factors factors, Recipe mode) {
        QuantisationFaults list = new QuantisationFaults(sample, factors, mode);
        list.addMisuses();
        return list.faults;
    }

    /** Those that only explain a result that has already failed. */
    static List<Hypothesis> ofFailures(ProductSample sample, Factors factors, Recipe mode) {
        QuantisationFaults list = new QuantisationFaults(sample, factors, mode);
        for (Sides sides : Sides.values()) {
            list.addMisreadings(sides, Misreading.NARROW_SCALES);
        }
        list.addMiscasts();
        return list.faults;
    }

    private void addMisuses() {
        addLostPromotion();
        for (Sides sides : Sides.values()) {
            addMisreadings(sides, Misreading.ALL);
            addEarlySaturation(sides);
        }
        if (factors.hasScales(mode)) {
            addUnscaledTail();
            add(
                    "two scales multiplied in float16, where their product underflows or loses bits",
                    "",
                    "Multiply the scales in float32.",
                    (x, y) -> IntStream.range(0, x.codes().length)
                            .mapToDouble(p ->
                                    x.codes()[p] * y.codes()[p] * FloatFormat.FP16.round(x.scales()[p] * y.scales()[p]))
                            .sum());
        }
        if (Sides.BOTH.all(ofA -> code(ofA).filter(Code::isInteger).isPresent())) {
            addSaturatingPairs(0, 0);
            addSaturatingPairs(UNSIGNED_OFFSET, 0);
            addSaturatingPairs(0, UNSIGNED_OFFSET);
        }
    }

    private void addSaturatingPairs(int raiseA, int raiseB) {
        add(
                "pairs of products that saturate at int16",
                "",
                "Without VNNI, x86 adds pairs in 16 bits. Widen first, or keep one operand to 7 bits.",
                (x, y) -> saturatingPairs(x, y, raiseA, raiseB));
    }

    /** A kernel that declares no quantising may still use Q8's codes. */
    private void addMiscasts() {
        for (Sides sides : Sides.values()) {
            for (Miscast cast : Miscast.values()) {
                // Truncating all the codes that there are is no fault, but the mode with round=zero.
                boolean isMode = cast == Miscast.TRUNCATED
                        && mode.quantises()
                        && (sides == Sides.BOTH || castTo(!sides.hasA()).isEmpty());
                if (!isMode && sides.all(ofA -> castTo(ofA).isPresent())) {
                    faults.add(Hypothesis.fault(
                            (mode.quantises() ? "codes of " : "undeclared 8-bit codes of ") + sample.name(sides) + " "
                                    + cast.what,
                            Miscast.ADVICE,
                            () -> sample.each(
                                    line -> sides.has(line.ofA())
                                            ? miscast(line, cast)
                                            : line.keep(mode.input(line.ofA()), mode.rounding()),
                                    RowSums::dot)));
                }
            }
        }
    }

    /** The whole numbers that the kernel itself makes of an operand. */
    private Optional<Scheme> castTo(boolean ofA) {
        return (mode.quantises() ? factors.acting(mode).input(ofA).scheme() : Optional.of(Q8))
                .filter(scheme -> scheme.code().isInteger());
    }

    private double[] miscast(FactorLine line, Miscast cast) {
        Lines.Coded right = factors.lines(line.ofA(), line.part())
                .code(line.number(), line.values(), castTo(line.ofA()).orElseThrow(), Rounding.NEAREST_EVEN);
        double[] codes = new double[right.codes().length];
        Arrays.setAll(
                codes, at -> right.scales()[at] == 0 ? 0 : cast.of((float) (line.values()[at] / right.scales()[at])));
        return new Lines.Coded(codes, right.scales()).values();
    }

    private void add(String what, String particulars, String advice, ToDoubleBiFunction<Lines.Coded, Lines.Coded> sum) {
        faults.add(Hypothesis.fault(
                what, particulars, advice, () -> sample.each(line -> sample.coded(line, mode), sum)));
    }

    private Optional<Code> code(boolean ofA) {
        return factors.code(ofA, mode);
    }

    /** One chain over all of k, on the cards whose FP8 sums are narrow. Scales in blocks leave no such choice. */
    private void addLostPromotion() {
        if (mode.promote() == 0
                || mode.promote() >= factors.lowering.depth()
                || !mode.accumulator().equals(Accumulator.FP8)
                || !sample.hasOneScale(mode)) {
            return;
        }
        Recipe unpromoted = mode.withSums(mode.accumulator(), 0, mode.partials());
        for (Card card : List.of(Card.H100, Card.ADA)) {
            card.unit(mode)
                    .ifPresent(unit -> IntStream.rangeClosed(1, MOST_SPLITS)
                            .map(splits -> Emulator.splitLength(factors.lowering.depth(), splits))
                            .filter(length -> length > mode.promote())
                            .distinct()
                            .forEach(length -> faults.add(Hypothesis.arithmetic(
                                    unpromoted,
                                    ", with no promotion to float32, as on an emulated " + card,
                                    () -> sample.each(
                                            line -> sample.coded(line, mode),
                                            (x, y) -> inStretches(unit, x, y, length))))));
        }
    }

    /** A unit's chains over stretches of k, each under the scales at its start. */
    static double inStretches(TensorUnit unit, Lines.Coded x, Lines.Coded y, int length) {
        int k = x.codes().length;
        double sum = 0;
        for (int from = 0; from < k; from += length) {
            int to = Math.min(k, from + length);
            sum += unit.chain(Arrays.copyOfRange(x.codes(), from, to), Arrays.copyOfRange(y.codes(), from, to), 0)
                    * x.scales()[from]
                    * y.scales()[from];
        }
        return sum;
    }

    private void addMisreadings(Sides sides, List<Misreading> misreadings) {
        if (sides.all(ofA -> factors.scaled(ofA).isPresent())) {
            for (Misreading fault : misreadings) {
                if (sides.all(ofA -> fault.applies().test(factors.scaled(ofA).orElseThrow()))) {
                    faults.add(Hypothesis.fault(
                            fault.what() + " in " + sample.name(sides),
                            fault.advice(),
                            () -> sample.each(
                                    line -> sides.has(line.ofA())
                                            ? line.gather(index -> fault.value()
                                                    .of(
                                                            factors.scaled(line.ofA())
                                                                    .orElseThrow(),
                                                            index))
                                            : line.keep(mode.input(line.ofA()), mode.rounding()),
                                    RowSums::dot)));
                }
            }
        }
    }

    /** E4M3 ends at 240 in its IEEE-like and FNUZ forms, and a signed integer's range is easily halved. */
    private void addEarlySaturation(Sides sides) {
        if (sides.all(ofA -> code(ofA).isPresent())) {
            Code code = code(sides.hasA()).orElseThrow();
            (code == Code.E4M3
                            ? DoubleStream.of(240, 256, 224)
                            : DoubleStream.of(code.nearest(code.max() / 2, Rounding.TRUNCATE)))
                    .forEach(limit -> faults.add(Hypothesis.fault(
                            "a cast of " + sample.name(sides) + " that saturates early, at " + Text.digits(limit, 6)
                                    + " in place of " + Text.digits(code.max(), 6),
                            "Use one largest value for the scale and for the cast.",
                            () -> sample.each(
                                    line -> {
                                        Lines.Coded coded = sample.coded(line, mode);
                                        double end = sides.has(line.ofA()) ? limit : Double.POSITIVE_INFINITY;
                                        return new Lines.Coded(
                                                        DoubleStream.of(coded.codes())
                                                                .map(value -> Math.max(-end, Math.min(end, value)))
                                                                .toArray(),
                                                        coded.scales())
                                                .values();
                                    },
                                    RowSums::dot))));
        }
    }

    private void addUnscaledTail() {
        int k = factors.lowering.depth();
        IntStream.of(16, 32, 64, 128, 256)
                .filter(length -> length < k)
                .map(length -> k - k % length)
                .filter(from -> from < k)
                .distinct()
                .forEach(from -> {
                    for (Sides lost : List.of(Sides.BOTH, Sides.B, Sides.A)) {
                        add(
                                "the last, partial block left unscaled",
                                ", from k = " + from,
                                "Check the path for what is left after the last whole block.",
                                (x, y) -> IntStream.range(0, k)
                                        .mapToDouble(p -> x.codes()[p]
                                                * y.codes()[p]
                                                * (lost.hasA() && p >= from ? 1 : x.scales()[p])
                                                * (lost.hasB() && p >= from ? 1 : y.scales()[p]))
                                        .sum());
                    }
                });
    }

    /** One operand may be raised to make it unsigned, and that is taken off again exactly. */
    private static double saturatingPairs(Lines.Coded x, Lines.Coded y, int raiseX, int raiseY) {
        double sum = 0;
        for (int p = 0; p < x.codes().length; p += 2) {
            double pair = 0;
            double raised = 0;
            for (int at = p; at < Math.min(x.codes().length, p + 2); at++) {
                pair += x.codes()[at] * y.codes()[at];
                raised += (x.codes()[at] + raiseX) * (y.codes()[at] + raiseY);
            }
            sum += (pair + Math.max(Short.MIN_VALUE, Math.min(Short.MAX_VALUE, raised)) - raised)
                    * x.scales()[p]
                    * y.scales()[p];
        }
        return sum;
    }
}
