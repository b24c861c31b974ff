package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Hands a kernel one array for each input and then for each result, and joins the results into one. */
public final class LayerArrays<T> implements ArrayKernel.Body<T> {
    private final ArrayType<T> type;
    private final Consumer<List<T>> kernel;
    private final int[] lengths;

    /** For each of the first results, the input that it overwrites. */
    private final List<Integer> overwritten = new ArrayList<>();

    public LayerArrays(ArrayType<T> type, Computation layer, List<String> inPlace, Consumer<List<T>> kernel) {
        this.type = type;
        this.kernel = kernel;
        lengths = layer.results().stream()
                .mapToInt(each -> Sizes.count(each.resultSizes()))
                .toArray();
        if (inPlace.size() > lengths.length || inPlace.stream().distinct().count() < inPlace.size()) {
            throw new GemmGuardException(layer + " has " + Text.count(lengths.length, "result")
                    + ", and inPlace takes one input of its own for each, not " + inPlace);
        }
        for (String name : inPlace) {
            Computation.Slot input = Names.find("input", name, layer.inputs(), Computation.Slot::name);
            if (Sizes.count(input.sizes()) != lengths[overwritten.size()]) {
                throw new GemmGuardException("a result of " + Text.count(lengths[overwritten.size()], "element")
                        + " cannot take the place of " + name + ", which is " + Sizes.spell(input.sizes()));
            }
            overwritten.add(layer.inputs().indexOf(input));
        }
    }

    @Override
    public void run(List<T> inputs, T joined, int m, int n, int k) {
        List<T> arrays = new ArrayList<>(inputs);
        for (int at = 0; at < lengths.length; at++) {
            T result = lengths.length == 1 ? joined : type.unwritten(lengths[at]);
            if (at < overwritten.size()) {
                System.arraycopy(inputs.get(overwritten.get(at)), 0, result, 0, lengths[at]);
                arrays.set(overwritten.get(at), result);
            }
            arrays.add(result);
        }
        kernel.accept(List.copyOf(arrays));
        for (int at = 0, start = 0; lengths.length > 1 && at < lengths.length; start += lengths[at++]) {
            System.arraycopy(arrays.get(inputs.size() + at), 0, joined, start, lengths[at]);
        }
    }
}
