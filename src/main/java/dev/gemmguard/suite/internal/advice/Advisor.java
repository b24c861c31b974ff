package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.emulation.internal.Peaks;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.timing.Verdict;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.Timed;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs each mode on a user's operands: on a back end where one is named and has the mode, and otherwise on an emulated card. */
public final class Advisor {
    private static final int MOST_LINES = 96;
    private static final double MULTIPLY_ADDS = 0x1p25;

    private static final List<String> QUANTISED = List.of(
            "fp8-e4m3+in=e4m3/tensor+promote=128",
            "fp8-e4m3+in=e4m3/row+promote=128",
            "fp8-e4m3+a=e4m3/1x128+b=e4m3/128x128+promote=128",
            "fp8-e4m3+in=mxfp8",
            "fp8-e4m3+in=mxfp6",
            "fp8-e4m3+in=mxfp4",
            "fp8-e4m3+in=nvfp4",
            "int8+in=int8/row",
            "fp16+b=int8/row",
            "fp16+b=int4/1x128",
            "fp16+b=q8_0",
            "fp16+b=q4_0");

    /** With no modes, it asks about all that the card has, quantised ones included. */
    public record Question(Card card, double bits, List<Recipe> modes, Optional<Backend> backend) {
        public Question {
            if (!(bits > 0 && bits <= 53)) {
                throw new GemmGuardException("the effective bits to keep must be above 0 and at most 53, not " + bits);
            }
        }
    }

    private final Question question;
    private final Card card;
    private final Lowering product;
    private final Lines a;
    private final Lines b;
    private final int[] rows;
    private final int[] columns;
    private final Dense someRows;
    private final Dense someColumns;
    private final Function<Dense, Metrics> measure;

    private Advisor(Question question, Lowering product, List<Dense> inputs) {
        this.question = question;
        this.product = product;
        // Libraries use the B200's own FP8 units.
        card = question.card() == Card.B200 ? Card.B200_NATIVE : question.card();
        List<Dense> values = inputs.stream()
                .map(input -> input instanceof Scaled ? input.map(false, value -> value) : input)
                .toList();
        Dense left = product.lowerA(values.get(0), 0);
        Dense right = product.lowerB(values.get(1), 0);
        a = new Lines(left, true, values.get(0));
        b = new Lines(right, false, values.get(1));
        int most = (int) Math.max(8, Math.min(MOST_LINES, Math.sqrt(MULTIPLY_ADDS / product.depth())));
        rows = withLargest(left, true, most);
        columns = withLargest(right, false, most);
        someRows = left.selectRows(rows);
        someColumns = right.selectColumns(columns);
        measure = Expectation.measuring(someRows, someColumns);
    }

    /** The line with the largest value is the one that overflows first. */
    private static int[] withLargest(Dense matrix, boolean ofRows, int count) {
        int largest = 0;
        for (int index = 0; index < matrix.size(); index++) {
            largest = Math.abs(matrix.at(index)) > Math.abs(matrix.at(largest)) ? index : largest;
        }
        return IntStream.concat(
                        IntStream.of(Spread.indices(ofRows ? matrix.rows() : matrix.columns(), count)),
                        IntStream.of(ofRows ? largest / matrix.columns() : largest % matrix.columns()))
                .distinct()
                .sorted()
                .toArray();
    }

    /** A bias and an activation are left out. */
    public static Advised advise(Question question, Computation computation, List<Dense> inputs) {
        Lowering product = Lowering.inside(computation)
                .orElseThrow(() ->
                        new GemmGuardException("advice is for products and convolutions, and this is " + computation));
        for (int input = 0; input < 2; input++) {
            if (inputs.get(input).find(value -> !Double.isFinite(value)) >= 0) {
                throw new GemmGuardException(product.inputs().get(input).name()
                        + " holds a NaN or an infinity, so no mode has an error to measure");
            }
        }
        return new Advisor(question, product, inputs).advise();
    }

    private boolean runs(Recipe mode) {
        return question.backend()
                .filter(backend -> backend.origin() == Origin.HARDWARE
                        && (backend.declaredModes().contains(Handles.wrap(DeclaredMode.class, mode))
                                || (mode.isPreset()
                                        && !mode.isInteger()
                                        && backend.modes()
                                                .contains(Handles.wrap(DeclaredMode.class, mode)
                                                        .preset()))))
                .isPresent();
    }

    private boolean cardHas(Recipe mode) {
        return card.supports(sums(mode)) && Peaks.of(card).speedup(mode) > 0;
    }

    private Advised advise() {
        Stream<Recipe> usual = Stream.concat(
                Presets.ALL.stream(), QUANTISED.stream().map(this::forCard).map(Recipe::parse));
        List<Recipe> modes = question.modes().isEmpty()
                ? usual.filter(mode -> runs(mode) || cardHas(mode)).toList()
                : question.modes().stream().distinct().toList();
        modes.stream().filter(mode -> !runs(mode) && !cardHas(mode)).findFirst().ifPresent(mode -> {
            throw new GemmGuardException("the " + question.card() + " has no units for " + mode);
        });
        Map<Recipe, Double> measured =
                speedups(modes.stream().filter(this::runs).toList());
        List<Choice> options = modes.parallelStream()
                .map(mode -> option(mode, Optional.ofNullable(measured.get(mode))))
                .sorted(Comparator.<Choice>comparingDouble(option -> -option.speedup())
                        .thenComparingDouble(option -> -option.effectiveBits()))
                .toList();
        List<String> notes = new ArrayList<>();
        if (!measured.isEmpty()) {
            notes.add(
                    "'measured' rows ran on " + question.backend().orElseThrow().name() + " ("
                            + question.backend().orElseThrow().details() + "), and were timed at this shape");
        }
        if (options.stream().anyMatch(option -> !option.isMeasured())) {
            notes.add("'published' rows have the errors of an emulated " + card + ", and the maker's peak for the "
                    + Peaks.of(card).product() + " over its fp32. Real kernels gain less, small ones far less");
        }
        if (product.parts() > 1
                || rows.length * columns.length < product.partSize().elements()) {
            notes.add("errors and range are those of " + rows.length + " rows and " + columns.length
                    + " columns, with the largest values among them");
        }
        return new Advised(product.toString(), question.bits(), options, notes);
    }

    private String forCard(String mode) {
        return card == Card.MI300X ? mode.replace("=e4m3/", "=e4m3fnuz/") : mode;
    }

    private Map<Recipe, Double> speedups(List<Recipe> modes) {
        if (modes.isEmpty()) {
            return Map.of();
        }
        List<Recipe> order = Stream.concat(
                        modes.stream().filter(mode -> !mode.equals(Presets.FP32)), Stream.of(Presets.FP32))
                .toList();
        Dims shape = product.shape();
        List<Timed> times = new Race(Lowering.plain(shape.m(), shape.n(), shape.k()), Race.USUAL_BAND, order.size())
                .run(order.stream().map(this::kernel).toList(), Race.UNTIL_VERDICT);
        // Within the noise, a mode is as fast as fp32, and so loses to it.
        return IntStream.range(0, order.size())
                .boxed()
                .collect(Collectors.toMap(
                        order::get,
                        index -> List.of(Verdict.FASTER, Verdict.SLOWER)
                                        .contains(times.get(index).verdict())
                                ? times.get(index).speedup()
                                : 1));
    }

    private Kernel kernel(Recipe mode) {
        return Kernel.of(Backends.gemm(question.backend().orElseThrow(), Handles.wrap(DeclaredMode.class, mode)));
    }

    /** What follows the quantising: a kernel that has no unit for the codes multiplies their values in its preset's 16 bits. */
    private Recipe sums(Recipe mode) {
        boolean scalesBlocks = mode.a()
                .scheme()
                .filter(scheme -> scheme.family() != Scheme.Family.PLAIN)
                .isPresent();
        return mode.base().a().format().width() == 16 && mode.quantises()
                ? mode.withInputs(mode.base().a(), mode.base().b())
                : scalesBlocks && mode.usesTensorCores() && card != Card.B200_NATIVE
                        ? Presets.named(card.supports(Presets.BF16) ? "bf16" : "fp16")
                                .withOutput(mode.output())
                        : mode;
    }

    private Choice option(Recipe mode, Optional<Double> measured) {
        Dense left = mode.a()
                .scheme()
                .<Dense>map(scheme -> a.quantise(rows, scheme, mode.round().orElse(scheme.usualRounding())))
                .orElse(someRows);
        Dense right = mode.b()
                .scheme()
                .<Dense>map(scheme -> b.quantise(columns, scheme, mode.round().orElse(scheme.usualRounding())))
                .orElse(someColumns);
        Dense result;
        if (measured.isPresent()) {
            synchronized (this) {
                result = kernel(mode)
                        .call(
                                Lowering.plain(rows.length, columns.length, product.depth()),
                                List.of(someRows, someColumns));
            }
        } else {
            result = new Emulator(card, sums(mode)).product(left, right);
        }
        Metrics metrics = measure.apply(result);
        boolean broken = Double.isInfinite(metrics.budgetUsed());
        List<Clipped> clipped = List.of(clipped(0, someRows, left, mode.a()), clipped(1, someColumns, right, mode.b()));
        List<String> range =
                new ArrayList<>(clipped.stream().flatMap(Clipped::words).toList());
        if (broken && clipped.stream().allMatch(operand -> operand.over() == 0)) {
            range.add("the result overflows");
        }
        Dims shape = product.shape();
        double bits = bits(mode, true, shape.m()) * Sizes.count(product.sizesOfA())
                + bits(mode, false, shape.n()) * Sizes.count(product.sizesOfB());
        return new Choice(
                measured.isPresent() ? mode : card.own(mode),
                measured.isPresent() ? Origin.HARDWARE : Origin.EMULATED,
                broken ? 0 : metrics.effectiveBits(),
                broken ? Double.POSITIVE_INFINITY : metrics.rmsRelative(),
                metrics.maxRelative(),
                range,
                (long) Math.ceil(bits / 8),
                measured.orElseGet(() -> Peaks.of(card).speedup(mode)),
                measured.isPresent());
    }

    private double bits(Recipe mode, boolean ofA, int lines) {
        Input input = mode.input(ofA);
        return input.scheme()
                .map(scheme -> scheme.bitsPerValue(lines, product.depth()))
                .orElse(input.terms() > 1 ? 32.0 : input.format().width());
    }

    /** How many of an operand's values overflow in a mode, and what share of them underflows. */
    private record Clipped(String name, long over, double under) {
        private static final double NOTED_SHARE = 0.005;

        Stream<String> words() {
            return Stream.of(
                            over == 0
                                    ? ""
                                    : Text.count(over, "value") + " of " + name
                                            + (over == 1 ? " overflows" : " overflow"),
                            under < NOTED_SHARE ? "" : Text.percent(under) + " of " + name + " underflows")
                    .filter(text -> !text.isEmpty());
        }
    }

    private Clipped clipped(int operand, Dense values, Dense quantised, Input input) {
        IntToDoubleFunction kept = index ->
                input.isQuantised() ? quantised.at(index) : input.keep(values.at(index), Rounding.NEAREST_EVEN);
        long over = IntStream.range(0, values.size())
                .filter(index -> !Double.isFinite(kept.applyAsDouble(index)))
                .count();
        long under = IntStream.range(0, values.size())
                .filter(index -> values.at(index) != 0 && kept.applyAsDouble(index) == 0)
                .count();
        return new Clipped(product.inputs().get(operand).name(), over, (double) under / values.size());
    }
}
