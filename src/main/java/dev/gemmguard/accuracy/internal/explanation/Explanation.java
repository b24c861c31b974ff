package dev.gemmguard.accuracy.internal.explanation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.ComplexProduct;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Matmul;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The emulated recipe that gives a result's bits, or else the nearest.
 *
 * @param cards those that give the same
 * @param elements how many were compared, which in a large result are a sample
 */
public record Explanation(
        List<Card> cards, Recipe mode, int splits, int equal, int elements, boolean isSample, boolean isConfirmed) {
    /** Searches cards, formats, rounding, promotion and split-K. A declared mode adds its own formats to those that the values show. */
    public static Explanation of(Computation computation, List<Dense> inputs, Dense result, Optional<Recipe> declared) {
        if (!(computation instanceof Lowering product)
                || product.parts() > 1
                || !product.isInRowOrder()
                || product instanceof ComplexProduct) {
            throw new GemmGuardException(
                    "only one plain product or linear layer can be explained, with no bias or activation, and this is "
                            + computation);
        }
        boolean isLinear =
                product instanceof Matmul && product.inputs().get(1).name().equals("weight");
        return new RecipeSearch(
                        product.lowerA(inputs.get(0), 0),
                        isLinear ? inputs.get(1).transposed() : product.lowerB(inputs.get(1), 0),
                        result.reshaped(product.shape().m(), product.shape().n()),
                        declared)
                .run();
    }

    @Override
    public String toString() {
        String all = elements + (isSample ? " sampled" : "") + " elements";
        String share = equal + " of " + all;
        return (equal == elements
                        ? "the same bits in all " + all
                        : "no recipe gives the same bits; the nearest equals " + share + " ("
                                + Text.fixed(Math.floor(1000.0 * equal / elements) / 10, 1) + "%)")
                + ": --gpu " + cards.get(0) + " --mode " + mode + (splits > 1 ? " --split-k " + splits : "")
                + (cards.size() == Card.values().length
                        ? ", on ordinary cores, which every card has"
                        : (isConfirmed ? ", a unit confirmed by recordings" : ", a unit that is a published model only")
                                + (cards.size() > 1
                                        ? "; "
                                                + cards.stream()
                                                        .skip(1)
                                                        .map(Card::toString)
                                                        .collect(Collectors.joining(", "))
                                                + " would give the same"
                                        : ""));
    }
}
