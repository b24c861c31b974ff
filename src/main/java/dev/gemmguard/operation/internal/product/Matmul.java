package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A product of any rank, with NumPy's broadcasting. Either operand's matrices may be stored transposed, as a linear layer's weights are. */
public final class Matmul implements Lowering {
    private final List<Integer> a;
    private final List<Integer> b;
    private final boolean transposedA;
    private final boolean transposedB;
    private final List<Integer> batch;
    private final List<Integer> result;
    private final Dims shape;

    public Matmul(List<Integer> a, List<Integer> b, boolean transposedA, boolean transposedB) {
        this.a = a;
        this.b = b;
        this.transposedA = transposedA && a.size() > 1;
        this.transposedB = transposedB && b.size() > 1;
        int m = Sizes.fromEnd(a, this.transposedA ? 1 : 2);
        int k = Sizes.fromEnd(a, this.transposedA ? 2 : 1);
        int n = b.size() < 2 ? 1 : Sizes.fromEnd(b, transposedB ? 2 : 1);
        int depthOfB = Sizes.fromEnd(b, b.size() < 2 || transposedB ? 1 : 2);
        if (k != depthOfB) {
            throw new GemmGuardException(
                    "the first operand has " + k + " values along the sum, and the second has " + depthOfB);
        }
        List<Integer> leading = Sizes.broadcast(Sizes.withoutLast(a, 2), Sizes.withoutLast(b, 2));
        List<Integer> withRows = a.size() < 2 ? leading : Sizes.followedBy(leading, m);
        result = b.size() >= 2 ? Sizes.followedBy(withRows, n) : withRows.isEmpty() ? List.of(1) : withRows;
        Stream.of(a, b, result).forEach(Sizes::count);
        // Where all share one B, the batch is only more rows.
        boolean isOneProduct = Sizes.count(Sizes.withoutLast(b, 2)) == 1 && !this.transposedA;
        batch = isOneProduct ? List.of() : leading;
        shape = new Dims(isOneProduct ? m * Sizes.count(leading) : m, n, k);
    }

    public static Matmul linear(List<Integer> x, List<Integer> weight) {
        return new Matmul(x, weight, false, true);
    }

    private boolean isLinear() {
        return transposedB && !transposedA && b.size() == 2;
    }

    @Override
    public int parts() {
        return Sizes.count(batch);
    }

    @Override
    public Dims shape() {
        return shape;
    }

    @Override
    public List<Integer> sizesOfA() {
        return a;
    }

    @Override
    public List<Integer> sizesOfB() {
        return b;
    }

    @Override
    public List<Integer> resultSizes() {
        return result;
    }

    @Override
    public List<Slot> inputs() {
        return isLinear() ? List.of(new Slot("x", a), new Slot("weight", b)) : Lowering.super.inputs();
    }

    private int start(int part, List<Integer> operand) {
        return batch.isEmpty()
                ? 0
                : Sizes.source(part, Sizes.withoutLast(operand, 2), batch)
                        * Sizes.fromEnd(operand, 1)
                        * Sizes.fromEnd(operand, 2);
    }

    @Override
    public int indexInA(int part, int row, int position) {
        return start(part, a) + (transposedA ? position * shape.m() + row : row * shape.k() + position);
    }

    @Override
    public int indexInB(int part, int position, int column) {
        return start(part, b) + (transposedB ? column * shape.k() + position : position * shape.n() + column);
    }

    @Override
    public Dense lowerA(Dense values, int part) {
        return matrix(values, start(part, a), shape.m(), shape.k(), transposedA);
    }

    @Override
    public Dense lowerB(Dense values, int part) {
        return matrix(values, start(part, b), shape.k(), shape.n(), transposedB);
    }

    private static Dense matrix(Dense values, int start, int rows, int columns, boolean transposed) {
        return !transposed && values.size() == rows * columns
                ? values.reshaped(rows, columns)
                : Dense.generate(
                        rows,
                        columns,
                        values.isWide(),
                        (row, column) ->
                                values.at(start + (transposed ? column * rows + row : row * columns + column)));
    }

    @Override
    public boolean isProbeable() {
        return batch.isEmpty() || Sizes.count(Sizes.withoutLast(a, 2)) == parts();
    }

    @Override
    public List<String> axes() {
        List<String> last = isLinear()
                ? List.of("token", "channel")
                : b.size() < 2 ? List.of("row") : a.size() < 2 ? List.of("column") : List.of("row", "column");
        return Axes.named(result.size(), last);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Matmul that && toString().equals(that.toString());
    }

    @Override
    public int hashCode() {
        return toString().hashCode();
    }

    @Override
    public String toString() {
        return isLinear()
                ? "linear:" + Sizes.spell(a) + ":" + shape.n()
                : "matmul:" + Sizes.spell(a) + ":" + Sizes.spell(b) + forms(false, false);
    }

    String forms(boolean conjugateA, boolean conjugateB) {
        return (conjugateA ? ",a=h" : transposedA ? ",a=t" : "") + (conjugateB ? ",b=h" : transposedB ? ",b=t" : "");
    }
}
