package dev.gemmguard.accuracy.internal;

import dev.gemmguard.accuracy.internal.attention.AttentionOracle;
import dev.gemmguard.accuracy.internal.backward.Identity;
import dev.gemmguard.accuracy.internal.backward.IdentityOracle;
import dev.gemmguard.accuracy.internal.code.CodeOracle;
import dev.gemmguard.accuracy.internal.formula.FormulaOracle;
import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.product.FusedOracle;
import dev.gemmguard.accuracy.internal.product.ProductOracle;
import dev.gemmguard.accuracy.internal.reference.Window;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.attention.Attention;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.operation.internal.custom.Custom;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.product.Fused;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** Each operation's oracle. */
public final class Oracles {
    private Oracles() {}

    /** One for each of an operation's results. */
    public static List<Oracle> ofEach(Computation computation, List<Dense> inputs) {
        if (computation instanceof PlainCode) {
            return computation.results().stream()
                    .map(result -> of(inputs, Window.all(result)))
                    .toList();
        }
        return computation instanceof FormulaLayer formula
                ? FormulaOracle.ofEach(formula, inputs)
                : List.of(of(inputs, Window.all(computation)));
    }

    public static Oracle of(List<Dense> inputs, Window window) {
        if (window.of() instanceof FormulaLayer formula) {
            return ofEach(formula, inputs).get(0).within(window);
        }
        if (window.of() instanceof PlainCode code) {
            return new CodeOracle(code, inputs, window);
        }
        if (window.of() instanceof Attention attention) {
            return new AttentionOracle(attention, inputs, window);
        }
        if (window.of() instanceof Identity identity) {
            return new IdentityOracle(identity, window);
        }
        if (window.of() instanceof Custom custom) {
            return new CustomOracle(custom, inputs, window);
        }
        if (window.of() instanceof Fused fused) {
            return new FusedOracle(fused, inputs, new ProductOracle(new Factors(fused.product(), inputs), window));
        }
        return new ProductOracle(new Factors((Lowering) window.of(), inputs), window);
    }

    /** The reference where some rows and columns of some parts cross, part by part and row by row. */
    public static double[] reference(
            Computation computation, List<Dense> inputs, int[] parts, int[] rows, int[] columns) {
        return of(inputs, new Window(computation, parts, rows, columns)).reference();
    }
}
