package dev.gemmguard.operation;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;

/** The named inputs of one case of a layer. Get them from {@link Layer}. */
public final class LayerInputs extends Handle<Case> {
    private final Layer layer;

    LayerInputs(Layer layer, Case inputs) {
        super(inputs);
        this.layer = layer;
    }

    @SuppressWarnings("UnusedMethod") // Handles.wrap calls it.
    private LayerInputs(Case inputs) {
        this(Handles.wrap(Layer.class, inputs.computation()), inputs);
    }

    public Layer layer() {
        return layer;
    }

    /** An input as a kernel in the mode receives it: float64 for {@code fp64}, and otherwise float32, unless it is quantised. */
    public Tensor get(int input, Mode mode) {
        Dense values = Handles.open(this).inputs(Handles.open(mode.declared())).get(input);
        return Handles.wrap(
                Tensor.class, Shaped.of(Handles.open(layer).inputs().get(input).sizes(), values));
    }

    /** The name. */
    @Override
    public String toString() {
        return Handles.open(this).name();
    }
}
