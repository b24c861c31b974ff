package dev.gemmguard.suite.internal.search;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.operation.internal.formula.EdgeRows;
import dev.gemmguard.operation.internal.formula.HardData;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** The inputs that a formula is tried on: fixed rows first, and then those that its own steps suggest. */
final class FormulaEdges implements EdgeInputs {
    /** In a larger input, each further call would cost more than all the standard cases. */
    private static final int MOST_THOROUGH = 1 << 16;

    private final PageMaker maker;
    private final FormulaShape shape;
    private final Edges edges;
    private final boolean isThorough;
    private final Random random;

    FormulaEdges(PageMaker maker, Edges edges) {
        this.maker = maker;
        this.edges = edges;
        shape = maker.shape;
        isThorough = edges.isThorough()
                && shape.size().elements() <= MOST_THOROUGH
                && !shape.varied().isEmpty();
        random = SeededOperands.random(Edges.KIND + shape.size(), 0, 0);
    }

    @Override
    public Optional<List<Dense>> usual() {
        return maker.usual();
    }

    @Override
    public int length() {
        return maker.length;
    }

    @Override
    public Iterator<EdgePage> pages() {
        List<Supplier<List<List<PageMaker.Row>>>> stages = new ArrayList<>();
        stages.add(() -> Chunks.of(fixedRows(), maker.rows));
        if (isThorough && edges.has(Edges.Group.THRESHOLDS)) {
            stages.add(() -> Chunks.of(new Thresholds(maker, random).rows(), maker.rows));
        }
        if (isThorough && edges.has(Edges.Group.SWEEP) && shape.isElementwise()) {
            stages.add(() -> new BinadeSweep(maker, random).pages());
        }
        return stages.stream()
                .flatMap(stage -> stage.get().stream())
                .flatMap(rows -> maker.pages(rows).stream())
                .iterator();
    }

    private List<PageMaker.Row> fixedRows() {
        List<Integer> all = shape.varied();
        List<Integer> logits = all.stream()
                .filter(input -> shape.holdsLogits(input)
                        && shape.inputs().get(input).allowed().contains(Double.NEGATIVE_INFINITY))
                .toList();
        List<Supplier<PageMaker.Row>> rows = new ArrayList<>(inEach(EdgeRows.finite(), all));
        rows.addAll(inEach(EdgeRows.masked(), logits));
        if (all.size() > 1 && edges.has(Edges.Group.TIED)) {
            rows.add(() -> related("is the same in all inputs", 1));
            rows.add(() -> related("is the opposite of the first input's", -1));
        }
        if (shape.shiftsByMaximum() && !shape.isElementwise()) {
            rows.addAll(inAll(EdgeRows.ruledInEachLane(maker.length), all));
        }
        return rows.stream()
                .limit(Math.max(maker.rows, Edges.MOST_ELEMENTS / maker.length))
                .map(Supplier::get)
                .toList();
    }

    /** Each kind of row in all the inputs at once, and then in each alone. */
    private List<Supplier<PageMaker.Row>> inEach(List<EdgeRows.Row> kinds, List<Integer> inputs) {
        return Stream.concat(Stream.of(inputs), inputs.stream().map(List::of))
                .distinct()
                .flatMap(chosen -> inAll(kinds, chosen).stream())
                .toList();
    }

    private List<Supplier<PageMaker.Row>> inAll(List<EdgeRows.Row> kinds, List<Integer> inputs) {
        return kinds.stream()
                .filter(kind -> edges.has(kind.group()) && !inputs.isEmpty())
                .<Supplier<PageMaker.Row>>map(kind -> () -> draw(kind, inputs))
                .toList();
    }

    private PageMaker.Row draw(EdgeRows.Row kind, List<Integer> inputs) {
        Map<Integer, double[]> values = new HashMap<>();
        inputs.forEach(input -> values.put(input, inDomain(input, kind.draw(maker.length, random))));
        String where =
                inputs.size() < shape.varied().size() ? " in " + shape.inputs().get(inputs.get(0)) : "";
        return new PageMaker.Row(
                new EdgePage.Label(kind.group(), kind.words() + where),
                values,
                kind.peak().applyAsInt(maker.length));
    }

    private PageMaker.Row related(String words, int sign) {
        double[] first =
                DoubleStream.generate(random::nextGaussian).limit(maker.length).toArray();
        Map<Integer, double[]> values = new HashMap<>();
        for (int input : shape.varied()) {
            int factor = values.isEmpty() ? 1 : sign;
            values.put(
                    input,
                    inDomain(
                            input,
                            DoubleStream.of(first).map(value -> factor * value).toArray()));
        }
        return new PageMaker.Row(new EdgePage.Label(Edges.Group.TIED, words), values, -1);
    }

    private double[] inDomain(int input, double[] values) {
        Node node = shape.inputs().get(input);
        return DoubleStream.of(values)
                .map(value -> HardData.inDomain(node, value))
                .toArray();
    }

    @Override
    public List<EdgePage> near(Attempt worst, int round) {
        if (!isThorough || !edges.has(Edges.Group.SEARCH)) {
            return List.of();
        }
        return maker.pages(new NearbyRows(maker, random).around(worst, round));
    }

    @Override
    public Optional<List<Dense>> repeating(List<Dense> inputs, int row) {
        Map<Integer, double[]> values = new HashMap<>();
        shape.varied().forEach(input -> values.put(input, inputs.get(input).row(row)));
        PageMaker.Row repeated = new PageMaker.Row(new EdgePage.Label(Edges.Group.SEARCH, ""), values, -1);
        return Optional.of(maker.fill(Collections.nCopies(maker.rows, repeated)));
    }

    @Override
    public Optional<Integer> onlyArgument() {
        boolean isSwept = isThorough && shape.isElementwise() && shape.inputs().size() == 1;
        return isSwept ? Optional.of(0) : Optional.empty();
    }
}
