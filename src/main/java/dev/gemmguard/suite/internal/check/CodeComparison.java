package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.code.RowTypes;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.code.internal.CodeErrors;
import dev.gemmguard.code.internal.CodeRuns;
import dev.gemmguard.code.internal.CostlyLines;
import dev.gemmguard.code.internal.Pairing;
import dev.gemmguard.code.internal.RewrittenCode;
import dev.gemmguard.code.internal.Rows;
import dev.gemmguard.code.internal.Sampler;
import dev.gemmguard.code.internal.rewrite.Draw;
import dev.gemmguard.code.internal.rewrite.Loaders;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A kernel and its plain version, each run once on some rows, and ready to be judged. It holds the rewritten classes until closed. */
final class CodeComparison implements AutoCloseable {
    private static final int MOST_SIZES_IN_NAME = 3;

    /** A loop over n terms errs as if each had been moved by this share of the root of n roundings. */
    private static final double SHARE_OF_LOOP = 0.25;

    /** What is wrong with the kernel's call, whatever its values are. */
    final List<String> faults = new ArrayList<>();

    private final Loaders loaders;
    private final Optional<Recipe> declared;
    private final Pairing.Side plain;
    private final List<Numbers> inputs;
    private final RewrittenCode rewritten;
    private final Map<Sampler.Precision, Sampler> samplers = new HashMap<>();
    private final Optional<Paired> paired;

    private record Paired(Pairing.Side kernel, Pairing pairing, List<Numbers> results, List<Numbers> references) {}

    CodeComparison(Object kernelCode, Object plainCode, Rows rows, Optional<Recipe> declared, Loaders loaders) {
        this.loaders = loaders;
        this.declared = declared;
        // The kernel goes first, so that it cannot find the right answer in a library's buffer that both sides use.
        Optional<Pairing.Side> kernel = runKernel(kernelCode, rows);
        plain = CodeErrors.requiringResult(
                CodeErrors.PLAIN, () -> Pairing.Side.leavingNoTrace(new CodeRuns(plainCode, rows, false)));
        rewritten = CodeErrors.requiringResult(
                CodeErrors.PLAIN, () -> RewrittenCode.of(plain.runs(), plain.after(), loaders));
        inputs = new TreeMap<>(plain.before().variables())
                .values().stream()
                        .flatMap(contents -> contents.numbers().stream())
                        .filter(numbers -> numbers.type() != Numbers.Type.WHOLE)
                        .toList();
        paired = kernel.map(this::pair);
    }

    private Optional<Pairing.Side> runKernel(Object code, Rows rows) {
        try {
            return Optional.of(
                    CodeErrors.of("the kernel", () -> Pairing.Side.leavingNoTrace(new CodeRuns(code, rows, true))));
        } catch (CodeRuns.Threw threw) {
            faults.add(Subjects.describe(threw.thrown()));
            return Optional.empty();
        }
    }

    private Paired pair(Pairing.Side kernel) {
        Pairing pairing = new Pairing(kernel, plain);
        faults.addAll(pairing.faults);
        return new Paired(
                kernel,
                pairing,
                pairing.ofKernel().in(kernel.after()),
                pairing.ofPlain().in(plain.after()));
    }

    /** Such as {@code code:1000:1000}, from the sizes of what the plain code captured. */
    String name() {
        return inputs.stream()
                .filter(input -> !input.lengths().isEmpty())
                .limit(MOST_SIZES_IN_NAME)
                .map(input -> ":" + Sizes.spell(input.sizes()))
                .collect(Collectors.joining("", "code", ""));
    }

    List<Dense> inputs() {
        return inputs.stream().map(CodeComparison::dense).toList();
    }

    private static Dense dense(Numbers numbers) {
        Size size = Size.of(numbers.sizes());
        return Dense.wrap(size.rows(), size.columns(), numbers.values()).stored(numbers.type() != Numbers.Type.FLOAT);
    }

    List<Dense> results() {
        return paired.orElseThrow().results().stream()
                .map(CodeComparison::dense)
                .toList();
    }

    List<String> notes() {
        return paired.map(known -> known.pairing().notes).orElse(List.of());
    }

    /** That of the result's type, unless the plain code gives only floats. An integer goes by the real numbers around it. */
    Recipe mode(int result) {
        Stream<Numbers> telling = paired.filter(
                        known -> result < known.results().size())
                .map(known -> known.references().get(result).type() == Numbers.Type.WHOLE
                        ? Stream.concat(known.results().stream(), inputs.stream())
                        : Stream.of(
                                known.results().get(result), known.references().get(result)))
                .orElse(inputs.stream());
        return declared.orElse(
                telling.anyMatch(each -> each.type() == Numbers.Type.FLOAT) ? Presets.FP32 : Presets.FP64);
    }

    PlainCode computation(String name) {
        List<Numbers> references = paired.map(Paired::references).orElse(List.of());
        return new PlainCode(
                name,
                inputs.stream()
                        .map(input -> new Computation.Slot(input.name(), input.sizes()))
                        .toList(),
                this::sampler,
                references,
                IntStream.range(0, references.size()).boxed().toList());
    }

    private static Draw.Range rangeOf(FloatFormat steps) {
        return steps == FloatFormat.FP64 ? Draw.Range.FLOAT : new Draw.Range(steps.minNormal(), steps.max());
    }

    private Sampler sampler(Recipe mode) {
        int bits = Math.min(mode.stepFormat().bits(), mode.accumulator().bits());
        Sampler.Precision precision = new Sampler.Precision(
                bits,
                Math.min(bits, Math.min(mode.a().bits(), mode.b().bits())),
                rangeOf(mode.stepFormat()),
                moves(mode));
        return samplers.computeIfAbsent(
                precision,
                unused -> new Sampler(
                        rewritten,
                        paired.orElseThrow().pairing().ofPlain(),
                        plain.after(),
                        precision,
                        CodeErrors.PLAIN));
    }

    /**
     * By how many roundings a stable method may move each input. Where many inputs make one result, the usual methods all move
     * them about as far as a plain loop's sum does. Welford's variance is one.
     */
    private double moves(Recipe mode) {
        if (mode.algorithm() == Recipe.Algorithm.STABLE) {
            return Math.sqrt(computation("").depth());
        }
        double ofInputs =
                inputs.stream().mapToInt(input -> input.values().length).max().orElse(1);
        double ofResults = paired.orElseThrow().references().stream()
                .mapToInt(each -> each.values().length)
                .sum();
        return Math.max(1, SHARE_OF_LOOP * Math.sqrt(ofInputs / ofResults));
    }

    /** Whether the kernel's own roundings explain a result's error, and if so which of its lines make them. */
    List<String> blame(Computation result) {
        Paired known = paired.orElseThrow();
        int index = ((PlainCode) result).index();
        double[] own = known.results().get(index).values();
        double size = RowTypes.rms(own, 0, own.length);
        ToDoubleFunction<double[]> distance = other -> RowTypes.rms(
                IntStream.range(0, own.length)
                        .mapToDouble(at -> (other[at] - own[at]) / Math.max(size, Double.MIN_NORMAL))
                        .toArray(),
                0,
                own.length);
        double error = distance.applyAsDouble(known.references().get(index).values());
        if (known.results().get(index).type() == Numbers.Type.WHOLE || !(error > 0)) {
            return List.of();
        }
        if (rewritten.hasRoundedNothing()) {
            return List.of("It rounds nothing at all. For a round trip, let the plain code take both steps too.");
        }
        try (RewrittenCode code =
                RewrittenCode.of(known.kernel().runs(), known.kernel().after(), loaders)) {
            Sampler sampler = new Sampler(
                    code, known.pairing().ofKernel(), known.kernel().after(), Sampler.Precision.OWN, "the kernel");
            ToDoubleFunction<List<double[]>> variance = run -> Math.pow(distance.applyAsDouble(run.get(index)), 2);
            double noise = Math.sqrt(
                    sampler.rounded(8).stream().mapToDouble(variance).average().orElseThrow());
            if (noise * Oracle.USUAL_LIMIT < error) {
                return List.of(
                        "The kernel's own roundings are too small to explain its error. Look for a wrong step, an approximation, or a table in static fields.");
            }
            return Stream.concat(
                            Stream.of(
                                    "The kernel's own roundings are large enough to explain its error. These lines make most of them:"),
                            CostlyLines.describe(code, sampler, noise, variance).stream())
                    .toList();
        } catch (GemmGuardException notPlain) {
            return List.of();
        }
    }

    @Override
    public void close() {
        rewritten.close();
    }
}
