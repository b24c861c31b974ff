package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One result of a formula. Its scales come from the formula itself; docs/method.md gives the method. */
public final class FormulaOracle implements Oracle {
    private static final int WITNESSES = 4096;

    /** What all the results of one case share. */
    private static final class Shared {
        final FormulaLayer layer;
        final List<Dense> inputs;
        private @Nullable Evaluation latest;

        Shared(FormulaLayer layer, List<Dense> inputs) {
            this.layer = layer;
            this.inputs = inputs;
        }

        synchronized Evaluation in(Recipe mode, boolean truncation) {
            if (latest == null || !latest.declared.equals(mode) || latest.truncation != truncation) {
                latest = null;
                latest = new Evaluation(layer, layer.nodes(), inputs, mode, truncation);
            }
            return latest;
        }

        synchronized Evaluation any() {
            return latest != null ? latest : in(Presets.FP32, false);
        }
    }

    private final Shared shared;
    private final int result;
    private final Window window;
    private final Node root;
    private final Supplier<Tiles> tiles;
    private final @Nullable FormulaModel fitted;

    private FormulaOracle(Shared shared, int result, Window window) {
        this(shared, result, window, shared.layer.nodes().get(result), null);
    }

    private FormulaOracle(Shared shared, int result, Window window, Node root, @Nullable FormulaModel fitted) {
        this.shared = shared;
        this.result = result;
        this.window = window;
        this.root = root;
        this.fitted = fitted;
        tiles = Suppliers.memoize(() -> Suspects.tiles(root));
    }

    public static List<Oracle> ofEach(FormulaLayer layer, List<Dense> inputs) {
        Shared shared = new Shared(layer, inputs);
        List<Computation> results = layer.results();
        return IntStream.range(0, results.size())
                .<Oracle>mapToObj(each -> new FormulaOracle(shared, each, Window.all(results.get(each))))
                .toList();
    }

    private Scales scales() {
        return fitted != null ? fitted.scales : shared.any().results.get(result);
    }

    @Override
    public Oracle fittedTo(Dense values, Recipe mode, boolean truncation, double limit) {
        Comparison given = new Comparison(shared.in(mode, truncation), result, values, limit);
        Node written = shared.layer.nodes().get(result);
        Optional<Node> settled = given.doubtful.isEmpty()
                ? Optional.empty()
                : Ties.settled(given, written)
                        .or(() -> BeyondRange.settled(given, written))
                        .or(() -> new FixedJumps(given, written).settled());
        return new FormulaOracle(
                shared,
                result,
                window,
                settled.orElse(written),
                new FormulaModel(
                        settled.map(given::with).orElse(given),
                        shared.layer.decoder().map(unused -> new DecoderFindings(given, result))));
    }

    @Override
    public Optional<SecondReading> secondReading() {
        return CodesAsNoise.of(root)
                .map(changed -> new Shared(shared.layer.withResult(changed), shared.inputs))
                .map(
                        other -> new SecondReading(
                                new FormulaOracle(other, 0, window),
                                "right engines flip codes here, so the reference has unrounded activations, and their codes count as noise"));
    }

    /** Only its {@link #reference} is for a part of the result. */
    @Override
    public Oracle within(Window other) {
        return new FormulaOracle(shared, result, other);
    }

    @Override
    public Window window() {
        return window;
    }

    @Override
    public double unit() {
        return scales().unit;
    }

    @Override
    public double[] values(Recipe mode) {
        return fitted != null ? fitted.values : scales().values;
    }

    @Override
    public double[] squares() {
        return fitted != null ? fitted.squares : scales().squares;
    }

    @Override
    public double[] reference() {
        Tiles plain = new Tiles(Graph.plain(List.of(root)), Evaluation.TILE);
        Matrices.Multiply multiply = Products.of(shared.layer)::reference;
        Map<Node, Dense> known = Step.evaluate(plain.shared(), Map.of(), shared.inputs, multiply);
        Map<Node, Dense> wanted = new HashMap<>();
        return IntStream.range(0, window.size())
                .map(window::indexInResult)
                .mapToDouble(index -> {
                    Tiles.Tile tile = plain.around(0, index);
                    return wanted.computeIfAbsent(
                                    tile.node(),
                                    node -> Graph.of(
                                            Step.evaluate(List.of(node), known, shared.inputs, multiply), node))
                            .at(index - tile.start());
                })
                .toArray();
    }

    @Override
    public Model model(Recipe mode, boolean truncation) {
        return Objects.requireNonNull(fitted, "a formula's model comes with a result");
    }

    @Override
    public int[] witnesses(BitSet bad) {
        return witnessesOfDecoder().orElseGet(() -> witnessesInOneTile(bad));
    }

    private Optional<int[]> witnessesOfDecoder() {
        return Optional.ofNullable(fitted).flatMap(model -> model.ofDecoder).flatMap(DecoderFindings::witnesses);
    }

    /** All of one tile, because a cause must also explain why the other elements are right. */
    private int[] witnessesInOneTile(BitSet bad) {
        Tiles.Tile tile = tiles.get().around(0, Spread.among(bad, 3)[Math.min(1, bad.cardinality() - 1)]);
        BitSet inTile = bad.get(tile.start(), tile.start() + tile.node().count());
        return IntStream.concat(
                        IntStream.of(Spread.among(inTile, WITNESSES / 2)),
                        IntStream.of(Spread.indices(tile.node().count(), WITNESSES)))
                .distinct()
                .sorted()
                .map(index -> tile.start() + index)
                .toArray();
    }

    @Override
    public Sample sample(int[] indices) {
        Scales scales = scales();
        return new Sample(indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                return IntStream.of(indices)
                        .mapToDouble(index -> scales.values[index])
                        .toArray();
            }

            /** No whole kernel is run, so this is as far off as an honest one may be. */
            @Override
            public List<double[]> computeRuns(Recipe operands, Recipe sums) {
                return List.of(IntStream.of(indices)
                        .mapToDouble(index ->
                                sums.output().round(scales.values[index] + USUAL_LIMIT * scales.deviations[index]))
                        .toArray());
            }

            @Override
            public List<Hypothesis> breakdowns(Recipe mode, double[] results) {
                if (whyNoCauses().isPresent()) {
                    return List.of();
                }
                return new Breakdowns(trials(new Witnesses(indices, results, scales), mode), mode)
                        .all()
                        .toList();
            }

            @Override
            public List<String> inputsAt(int index) {
                return InputRows.at(root, index, shared.inputs);
            }

            @Override
            public Optional<String> whyNoCauses() {
                return Memory.lack(
                        Trials.heapBytes(tiles.get().around(0, indices[0])) * 3 / 2
                                + Float.BYTES * shared.layer.elements(),
                        "Naming the step");
            }

            @Override
            public Optional<OwnCauses> causes(Recipe mode, double[] results) {
                Witnesses witnesses = new Witnesses(indices, results, scales);
                Supplier<OwnCauses> ofSteps = () -> whyNoCauses().isPresent()
                                || witnessesOfDecoder().isPresent()
                        ? OwnCauses.NONE
                        : new Suspects(trials(witnesses, mode), ModeSteps.rest(mode), scales.independent).causes();
                return Optional.of(
                        shared.layer.decoder().isPresent()
                                ? new PortSuspects(shared.any(), result, witnesses).before(ofSteps)
                                : ofSteps.get());
            }
        };
    }

    private Trials trials(Witnesses witnesses, Recipe mode) {
        Tiles.Tile tile = tiles.get().around(0, witnesses.indices[0]);
        return new Trials(tile, witnesses, shared.inputs, Products.of(shared.layer), mode);
    }

    /** A formula's own narrow steps are in its scales, so a mode that has none such does not describe them alone. */
    @Override
    public String arithmetic(Recipe mode) {
        int ofMode = Math.min(
                mode.a().bits(),
                Math.min(mode.result().bits(), mode.stepFormat().bits()));
        return Graph.steps(List.of(root)).stream()
                .flatMap(node -> node.op instanceof Op.MayRound may
                        ? Stream.of(may.format().apply(mode))
                        : Stream.empty())
                .filter(format -> format.bits() < ofMode)
                .min(Comparator.comparingInt(FloatFormat::bits))
                .map(format -> "mixed " + format + " and " + mode)
                .orElse(mode.toString());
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
