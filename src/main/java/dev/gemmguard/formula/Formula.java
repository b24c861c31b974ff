package dev.gemmguard.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The inputs of a formula, in the order in which its kernel gets them. The rest is built from their {@link Term}s.
 *
 * <pre>{@code
 * Formula formula = new Formula();
 * Term x = formula.input("x", 32, 1000);
 * Layer layer = Layer.of("unit rows", formula, x.div(x.square().sum().sqrt()));
 * }</pre>
 */
public class Formula extends Handle<List<Node>> {
    public Formula() {
        super(new ArrayList<>());
    }

    /** Any real numbers. */
    public final Term input(String name, int... sizes) {
        return add(name, Domain.REAL, 0, sizes);
    }

    /** Numbers above zero, as a logarithm or a root needs. */
    public final Term positive(String name, int... sizes) {
        return add(name, Domain.POSITIVE, 0, sizes);
    }

    /** Whole numbers from 0 up to but excluding the bound. A kernel over floats gets them as floats. */
    public final Term index(String name, int bound, int... sizes) {
        return add(name, Domain.INDEX, Sizes.count(List.of(bound)), sizes);
    }

    /** Places in a sequence, which reach 131,071 on the hard kinds of data. */
    public final Term position(String name, int... sizes) {
        return add(name, Domain.POSITION, 0, sizes);
    }

    private Term add(String name, Domain domain, int bound, int... sizes) {
        List<Node> inputs = Handles.open(this);
        if (sizes.length == 0
                || inputs.stream().anyMatch(input -> input.toString().equals(name))) {
            throw new GemmGuardException("the input " + Text.quote(name) + " needs sizes, and a name of its own");
        }
        List<Integer> listed = IntStream.of(sizes).boxed().toList();
        Sizes.count(listed);
        inputs.add(Node.input(inputs.size(), name, domain, bound, listed));
        return new Term(inputs.get(inputs.size() - 1));
    }
}
