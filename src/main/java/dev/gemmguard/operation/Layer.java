package dev.gemmguard.operation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.custom.Custom;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An operation over tensors, with all its sizes and options.
 *
 * <pre>{@code
 * Layer.parse("linear:4x16x256:128,bias,gelu");
 * Layer.parse("attention:1x8x100x64:1x2x300x64,causal");
 * }</pre>
 */
public final class Layer extends Handle<Computation> {
    private Layer(Computation computation) {
        super(computation);
    }

    /** The exact result of an operation of your own, from its inputs as flat row-major arrays. */
    @FunctionalInterface
    public interface Reference {
        double[] compute(double[][] inputs);
    }

    /** Reads a {@code linear}, {@code matmul}, {@code conv}, {@code complex} or {@code attention} layer, or a built-in formula. */
    public static Layer parse(String text) {
        return new Layer(LayerParser.parse(text));
    }

    /** A formula of your own, whose budget is derived from it. The name keys its goldens. */
    public static Layer of(String name, Formula formula, Term... results) {
        return new Layer(FormulaLayer.of(
                name,
                Handles.open(formula),
                Stream.of(results).map(Handles::open).toList()));
    }

    /**
     * The same formula, with each result judged from the kernel's own values of the results that it is built on. An error then
     * does not spread, so only the faulty step fails.
     */
    public Layer restarting() {
        if (!(Handles.open(this) instanceof FormulaLayer formula)) {
            throw new GemmGuardException("only a formula can restart from its results, and " + this + " is none");
        }
        return new Layer(formula.chained());
    }

    /**
     * An operation of your own. Every error must be at most {@code atol + rtol * |reference|}.
     *
     * <p>That holds as given on {@code normal} and {@code positive} data. The kinds {@code large}, {@code tiny}, {@code
     * offset} and {@code near-equal} show unstable forms, and there the limit grows by what rounding the inputs and
     * adding would cost.
     */
    public static Layer custom(
            String name, List<int[]> inputSizes, int[] resultSizes, Reference reference, double atol, double rtol) {
        return new Layer(new Custom(
                name,
                IntStream.range(0, inputSizes.size())
                        .mapToObj(input -> new Computation.Slot(
                                "input " + input,
                                IntStream.of(inputSizes.get(input)).boxed().toList()))
                        .toList(),
                IntStream.of(resultSizes).boxed().toList(),
                reference::compute,
                atol,
                rtol,
                false));
    }

    /** The sizes of an input, counted from 0 in the order in which a kernel gets them. */
    public int[] inputSizes(int input) {
        return Handles.open(this).inputs().get(input).sizes().stream()
                .mapToInt(size -> size)
                .toArray();
    }

    public int[] resultSizes() {
        return Handles.open(this).resultSizes().stream().mapToInt(size -> size).toArray();
    }

    /** One case for each kind of seeded data that suits this layer. */
    public List<LayerInputs> standardInputs() {
        return Handles.open(this).kinds().stream().map(kind -> seeded(kind, 0)).toList();
    }

    /** Seeded data of one kind, named as in {@code normal-linear:4x16:8}. */
    public LayerInputs seeded(String kind, long seed) {
        return new LayerInputs(
                this,
                Case.seeded(
                        Names.find("kind of values", kind, Handles.open(this).kinds(), name -> name),
                        Handles.open(this),
                        seed));
    }

    /** Your own tensors. The name keys their goldens, so keep it unique and stable. */
    public LayerInputs inputs(String name, Tensor... tensors) {
        List<Computation.Slot> slots = Handles.open(this).inputs();
        if (tensors.length != slots.size()) {
            throw new GemmGuardException(this + " takes "
                    + slots.stream().map(Computation.Slot::name).toList() + ", but got "
                    + Text.count(tensors.length, "tensor"));
        }
        return new LayerInputs(
                this,
                Case.given(
                        name,
                        Handles.open(this),
                        IntStream.range(0, tensors.length)
                                .mapToObj(input -> Handles.open(tensors[input])
                                        .as(
                                                slots.get(input).sizes(),
                                                slots.get(input).name() + " of " + this))
                                .toList()));
    }

    /** The form that {@link #parse} reads, or the name of an operation of your own. */
    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
