package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.Stored;

/** Two operands from files. As in NumPy, a vector on the left is a row. */
public record MatrixPair(Stored left, Stored right, Dense a, Dense b) {
    public static MatrixPair of(Stored left, Stored right) {
        Dense b = right.matrix();
        Dense a = left.isVector() && left.values().size() == b.rows()
                ? left.values().reshaped(1, b.rows())
                : left.matrix();
        if (a.columns() != b.rows()) {
            throw new GemmGuardException(left.label() + " is " + Size.of(a) + " and " + right.label() + " is "
                    + Size.of(b) + ": A's columns must equal B's rows");
        }
        return new MatrixPair(left, right, a, b);
    }

    public Lowering shape() {
        return Lowering.plain(a.rows(), b.columns(), a.columns());
    }

    /** The content of a file that must have the product's size. */
    public Dense likeProduct(Stored stored) {
        Size size = Size.ofProduct(a, b);
        boolean isFlat = stored.isVector()
                && Math.min(size.rows(), size.columns()) == 1
                && stored.values().size() == size.elements();
        if (!isFlat && !Size.of(stored.matrix()).equals(size)) {
            throw new GemmGuardException(stored.label() + " is " + Size.of(stored.matrix()) + ", but " + left.label()
                    + " times " + right.label() + " is " + size);
        }
        return stored.values().reshaped(size.rows(), size.columns());
    }
}
