package dev.gemmguard.junit;

import dev.gemmguard.config.Limits;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** One mode and one set of inputs of a {@link LayerTest}. */
public final class LayerCase {
    private final GemmGuard guard;
    private final Supplier<String> names;
    private final CaseMode mode;
    private final LayerInputs inputs;
    private final List<String> inPlace;
    private final Optional<String> text;
    private final TestCalls calls;

    private LayerCase(
            GemmGuard guard,
            Supplier<String> names,
            CaseMode mode,
            LayerInputs inputs,
            List<String> inPlace,
            Optional<String> text,
            TestCalls calls) {
        this.guard = guard;
        this.names = names;
        this.mode = mode;
        this.inputs = inputs;
        this.inPlace = inPlace;
        this.text = text;
        this.calls = calls;
    }

    /** The text is that of the annotation's layer, if the inputs are seeded. */
    static CasePlan.Maker maker(Case workload, Optional<String> text) {
        LayerInputs inputs = Handles.wrap(LayerInputs.class, workload);
        return (guard, names, mode) -> new LayerCase(guard, names, mode, inputs, List.of(), text, new TestCalls());
    }

    TestCalls calls() {
        return calls;
    }

    boolean isOfEdges() {
        return Handles.open(inputs).isOfEdges();
    }

    public DeclaredMode declared() {
        return mode.usual();
    }

    /** The layer, which has the sizes. */
    public Layer layer() {
        return inputs.layer();
    }

    /** The length of a row of the first input. */
    public int length() {
        int[] sizes = layer().inputSizes(0);
        return sizes[sizes.length - 1];
    }

    /** This case, with limits that override the profile's. */
    public LayerCase withLimits(Limits limits) {
        return new LayerCase(guard.withLimits(limits), names, mode, inputs, inPlace, text, calls);
    }

    /** This case, for a kernel that leaves its results {@linkplain LayerKernel#inPlace in the named inputs}. */
    public LayerCase inPlace(String... overwritten) {
        return new LayerCase(guard, names, mode, inputs, List.of(overwritten), text, calls);
    }

    /** Runs a kernel over float arrays. Its goldens go under the name of the test's class and method. */
    public CaseResult run(LayerKernel.TwoInputs<float[]> kernel) {
        return run(LayerKernel.ofFloats(kernel));
    }

    /** The same with a bias, or with Q, K and V. */
    public CaseResult run(LayerKernel.ThreeInputs<float[]> kernel) {
        return run(LayerKernel.ofFloats(kernel));
    }

    /** The same with any number of inputs. */
    public CaseResult run(LayerKernel.AnyInputs<float[]> kernel) {
        return run(LayerKernel.ofFloats(kernel));
    }

    /** Runs a kernel over a quantised weight's bytes, such as llama.cpp's blocks. */
    public CaseResult runPacked(LayerKernel.PackedWeight kernel) {
        return run(LayerKernel.ofPacked(kernel));
    }

    /** Runs an engine on the inputs of a {@link dev.gemmguard.operation.Model}. */
    public CaseResult runModel(LayerKernel.Engine engine) {
        return run(LayerKernel.ofEngine(engine));
    }

    /** The same for any kernel, such as one over doubles. */
    public CaseResult run(LayerKernel kernel) {
        return run(names.get(), kernel);
    }

    /** Runs a kernel under a name of its own, so that its goldens and overrides outlive a renamed test. */
    public CaseResult run(String subject, LayerKernel kernel) {
        LayerKernel bound = inPlace.isEmpty() ? kernel : kernel.inPlace(inPlace.toArray(String[]::new));
        return calls.check(
                bound,
                Handles.open(inputs),
                this::resized,
                given -> guard.check(subject, bound, mode.of(kernel, layer()), given));
    }

    private Optional<Object> resized(List<List<Integer>> inputSizes, TestCalls again) {
        return text.flatMap(layer -> LayerParser.atSizes(layer, inputSizes)).map(layer -> {
            LayerInputs other = Handles.wrap(LayerInputs.class, Case.seeded("normal", layer, 0));
            return new LayerCase(guard, () -> "", mode, other, List.of(), text, again);
        });
    }

    @Override
    public String toString() {
        return mode.title(inputs);
    }
}
