package dev.gemmguard.accuracy.internal.reference;

import com.google.common.base.Suppliers;
import dev.gemmguard.tensor.internal.Dense;
import java.util.function.Supplier;

/** Who computes an oracle's products.  */
public enum Multiplier {
    JAVA,
    OPENBLAS;

    /** The multiply-adds from which loading the library pays. */
    private static final double WORTH_LOADING = 0x1p32;

    /** A call copies its operands out of the heap and back. */
    private static final double WORTH_CALLING = 0x1p21;

    /** Far more elements than a golden holds, so goldens keep EJML's bits. */
    private static final int SMALLEST_PART = 1 << 13;

    private static final Supplier<Boolean> LOADS = Suppliers.memoize(Multiplier::loads);

    public static Multiplier of(Window window) {
        boolean isLarge = window.perPart() >= SMALLEST_PART
                && (double) window.size() * window.of().depth() >= WORTH_LOADING;
        return isLarge && LOADS.get() ? OPENBLAS : JAVA;
    }

    /** For work of so many multiply-adds in all. */
    public static Multiplier of(double multiplyAdds) {
        return multiplyAdds >= WORTH_LOADING && LOADS.get() ? OPENBLAS : JAVA;
    }

    /** The one that suits a single product of that work. */
    public Multiplier at(Dense a, Dense b) {
        return (double) a.size() * b.columns() >= WORTH_CALLING ? this : JAVA;
    }

    private static boolean loads() {
        try {
            Dense one = Dense.wrap(1, 1, new double[] {1});
            return OpenBlasProduct.multiply(one, RowMap.NONE, one, RowMap.NONE, true)[0] == 1;
        } catch (LinkageError absent) {
            return false;
        }
    }

    public Panel.Source panels() {
        return this == JAVA ? Panel.Source.HEAP : new OpenBlasPanels();
    }

    public double[] reference(Dense a, Dense b) {
        return this == JAVA ? Float64Product.multiply(a, b) : wide(a, RowMap.NONE, b, RowMap.NONE);
    }

    public double[] wide(Dense a, RowMap mapA, Dense b, RowMap mapB) {
        return this == JAVA
                ? Float64Product.blocked(a, mapA, b, mapB)
                : OpenBlasProduct.multiply(a, mapA, b, mapB, true);
    }

    /** For operands that {@link RoughProduct#canHold}. */
    public double[] rough(Dense a, RowMap mapA, Dense b, RowMap mapB) {
        return this == JAVA
                ? RoughProduct.multiply(a, mapA, b, mapB)
                : OpenBlasProduct.multiply(a, mapA, b, mapB, false);
    }
}
