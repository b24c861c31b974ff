package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.Formula;
import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.HardData;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One mode, kind of data and length of a {@link FormulaTest}. A kernel gets flat row-major copies of the inputs, in the order in
 * which they were made, which it must leave alone, and then the results, which it must overwrite.
 */
public final class FormulaCase extends Formula {
    private final GemmGuard guard;
    private final Supplier<String> names;
    private final CaseMode mode;
    private final HardData.Standard data;
    private String[] inPlace = {};

    FormulaCase(GemmGuard guard, Supplier<String> names, CaseMode mode, HardData.Standard data) {
        this.guard = guard;
        this.names = names;
        this.mode = mode;
        this.data = data;
    }

    /** A kernel with one input. */
    @FunctionalInterface
    public interface TwoArrays {
        void run(float[] input, float[] result);
    }

    static String name(HardData.Standard data) {
        return data.kind() + "-" + HardData.ROWS + "x" + data.length();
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

    /** Says that the kernels of this case leave their results {@linkplain LayerKernel#inPlace in the named inputs}. */
    public FormulaCase inPlace(String... overwritten) {
        inPlace = overwritten.clone();
        return this;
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
        Layer layer = Layer.of(rows() + "x" + length(), this, results);
        return guard.check(
                names.get(),
                inPlace.length == 0 ? kernel : kernel.inPlace(inPlace),
                mode.of(kernel, layer),
                layer.seeded(data.kind(), 0));
    }

    @Override
    public String toString() {
        return mode.title(name(data));
    }
}
