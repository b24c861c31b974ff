package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.Calculation;
import dev.gemmguard.config.Limits;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.formula.Term;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.formula.HardData;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.internal.check.StandardRows;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One mode, kind of data and length of a {@link FormulaTest}. A kernel gets flat row-major copies of the inputs, in the order in
 * which they were made, which it must leave alone, and then the results, which it must overwrite.
 */
public final class FormulaCase extends Formula {
    private final Supplier<String> names;
    private final CaseMode mode;
    private final FormulaPlan plan;
    private final HardData.Standard data;
    private final TestCalls calls;
    private final HandedRows handed = new HandedRows(this);
    private GemmGuard guard;
    private String[] inPlace = {};
    private boolean restarts;

    FormulaCase(
            GemmGuard guard,
            Supplier<String> names,
            CaseMode mode,
            FormulaPlan plan,
            HardData.Standard data,
            TestCalls calls) {
        this.guard = guard;
        this.names = names;
        this.mode = mode;
        this.plan = plan;
        this.data = data;
        this.calls = calls;
    }

    /** A kernel with one input. */
    @FunctionalInterface
    public interface TwoArrays {
        void run(float[] input, float[] result);
    }

    static String name(HardData.Standard data) {
        return data.kind() + "-" + HardData.ROWS + "x" + data.length();
    }

    TestCalls calls() {
        return calls;
    }

    boolean isOfEdges() {
        return data.kind().equals(Edges.KIND);
    }

    boolean isShort() {
        return plan.isShort(length());
    }

    public int rows() {
        return HardData.ROWS;
    }

    public int length() {
        return data.length();
    }

    public DeclaredMode declared() {
        return mode.usual();
    }

    /** An input of {@link #rows} by {@link #length}. */
    public Term matrix(String name) {
        return input(name, rows(), length());
    }

    /** An input of {@link #length}, such as a weight. */
    public Term vector(String name) {
        return input(name, length());
    }

    /**
     * An array of {@link #length} for the lambdas of {@link GemmAssertions#assertComputes} to capture. They then run on each of
     * this case's rows in its place.
     */
    public float[] floatRow(String name) {
        return floatRow(matrix(name));
    }

    /** The same for an input with a range, or for a {@link #vector}, which is the same in every run. */
    public float[] floatRow(Term input) {
        return handed.handOut(input, Dense::toFloats);
    }

    /** As {@link #floatRow(String)}, for doubles. */
    public double[] doubleRow(String name) {
        return doubleRow(matrix(name));
    }

    public double[] doubleRow(Term input) {
        return handed.handOut(input, Dense::toDoubles);
    }

    CaseResult computes(Optional<Mode> given, Calculation kernel, StandardRows plain) {
        calls.begin();
        Optional<? extends Mode> declared = given.isPresent() ? given : mode.declared();
        return declared.isPresent()
                ? guard.computes(names.get(), declared.get(), kernel, plain)
                : guard.computes(names.get(), kernel, plain);
    }

    Case workload(Computation layer) {
        return Case.standard(data.kind(), layer, plan.edgesAt(length()));
    }

    boolean takes(int length) {
        return plan.takes(length);
    }

    void end() {
        handed.end();
    }

    /** Says that the kernels of this case leave their results {@linkplain LayerKernel#inPlace in the named inputs}. */
    public FormulaCase inPlace(String... overwritten) {
        inPlace = overwritten.clone();
        return this;
    }

    /** Judges each result of this case {@linkplain Layer#restarting from the results that it is built on}. Edges are judged as a whole. */
    public FormulaCase restarting() {
        restarts = true;
        return this;
    }

    /** Gives the checks of this case limits that override the profile's. */
    public FormulaCase withLimits(Limits limits) {
        guard = guard.withLimits(limits);
        return this;
    }

    /** For a function of floats that takes one number or one row at a time, as in {@code test.floats(x.erf()).eachNumber(MyMath::erf)}. */
    public FloatFunctions floats(Term result) {
        return new FloatFunctions(this, result);
    }

    /** The same for a function of doubles, which is held to {@code fp64}. */
    public DoubleFunctions doubles(Term result) {
        return new DoubleFunctions(this, result);
    }

    public CaseResult run(Term result, TwoArrays kernel) {
        return run(2, result, arrays -> kernel.run(arrays.get(0), arrays.get(1)));
    }

    public CaseResult run(Term result, LayerKernel.TwoInputs<float[]> kernel) {
        return run(3, result, arrays -> kernel.run(arrays.get(0), arrays.get(1), arrays.get(2)));
    }

    public CaseResult run(Term result, LayerKernel.ThreeInputs<float[]> kernel) {
        return run(4, result, arrays -> kernel.run(arrays.get(0), arrays.get(1), arrays.get(2), arrays.get(3)));
    }

    /** Any number of inputs and results, whose arrays come in one list. */
    public CaseResult run(List<Term> results, Consumer<List<float[]>> kernel) {
        return check(LayerKernel.ofArrays(kernel), results.toArray(Term[]::new));
    }

    private CaseResult run(int arrays, Term result, Consumer<List<float[]>> kernel) {
        if (arrays != Handles.open(this).size() + 1) {
            throw new GemmGuardException("the formula has the inputs " + Handles.open(this)
                    + " and a result, but this kernel takes " + arrays + " arrays");
        }
        return run(List.of(result), kernel);
    }

    /** The same for any kernel, such as one over doubles. Its goldens go under the name of the test's class and method. */
    public CaseResult check(LayerKernel kernel, Term... results) {
        Layer written = Layer.of(rows() + "x" + length(), this, results);
        Layer layer = restarts && !isOfEdges() ? written.restarting() : written;
        LayerKernel bound = inPlace.length == 0 ? kernel : kernel.inPlace(inPlace);
        return calls.check(
                bound,
                workload(Handles.open(layer)),
                this::resized,
                inputs -> guard.check(names.get(), bound, mode.of(kernel, layer), inputs));
    }

    /** The new length is that of the first input which had this case's. */
    private Optional<Object> resized(List<List<Integer>> inputSizes, TestCalls again) {
        List<Node> inputs = Handles.open(this);
        return IntStream.range(0, inputSizes.size())
                .filter(input -> inputs.get(input).length() == length() && !inputs.get(input).isWhole)
                .mapToObj(input -> Sizes.fromEnd(inputSizes.get(input), 1))
                .findFirst()
                .filter(plan::takes)
                .map(other -> new FormulaCase(guard, names, mode, plan, new HardData.Standard("normal", other), again));
    }

    @Override
    public String toString() {
        return mode.title(name(data));
    }
}
