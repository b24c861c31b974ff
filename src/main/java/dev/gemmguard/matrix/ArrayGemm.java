package dev.gemmguard.matrix;

import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a kernel over flat arrays on private copies of the operands. */
final class ArrayGemm<T> implements Gemm, Traceable {
    interface Kernel<T> {
        void run(T a, T b, T c, int m, int n, int k);
    }

    private static final int SMALL = 4;

    private final ArrayType<T> type;
    private final Optional<Computation> boundTo;
    private final Kernel<T> kernel;
    private volatile boolean addsIntoResult;
    private volatile boolean overwrites;

    ArrayGemm(ArrayType<T> type, Optional<Computation> boundTo, Kernel<T> kernel) {
        this.type = type;
        this.boundTo = boundTo;
        this.kernel = kernel;
    }

    @Override
    public Provenance provenance() {
        return Provenance.OWN_CODE;
    }

    @Override
    public Optional<Computation> boundTo() {
        return boundTo;
    }

    private Size resultSize(Dense a, Dense b) {
        return boundTo.map(bound -> bound.resultSize(List.of(a, b))).orElseGet(() -> Size.ofProduct(a, b));
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        return new DenseMatrix(compute(DenseMatrix.valuesOf(a), DenseMatrix.valuesOf(b)));
    }

    private Dense compute(Dense a, Dense b) {
        Size size = resultSize(a, b);
        boolean zeroed = addsIntoResult;
        T c = zeroed ? type.zeros(size.elements()) : type.unwritten(size.elements());
        kernel.run(type.copyOf(a), type.copyOf(b), c, size.rows(), size.columns(), a.columns());
        Dense result = type.wrap(size, c);
        if (zeroed || result.size() == 0) {
            return result;
        }
        overwrites |= writesAny(result);
        // A kernel that only ever does c += a * b expects zeros. One that overwrites anything, at any size, gets no
        // such help.
        if (!overwrites) {
            if (IntStream.range(0, result.size()).anyMatch(index -> !type.isUntouched(c, index))) {
                overwrites = boundTo.isEmpty() && overwritesSmallProduct(a, b, size);
                addsIntoResult = !overwrites;
            } else if (Stream.of(a, b).anyMatch(operand -> operand.find(value -> value == 0) >= 0)) {
                // It may have skipped every product for being zero, so ones must show what it does.
                compute(a.map(false, value -> 1), b.map(false, value -> 1));
            }
        }
        return addsIntoResult ? compute(a, b) : result;
    }

    private static boolean writesAny(Dense result) {
        return result.find(value -> !Unwritten.is(value)) >= 0;
    }

    /** The arrays keep their full size, in case the kernel does not go by its arguments. */
    private boolean overwritesSmallProduct(Dense a, Dense b, Size size) {
        T c = type.unwritten(size.elements());
        try {
            kernel.run(
                    type.copyOf(a),
                    type.copyOf(b),
                    c,
                    Math.min(SMALL, size.rows()),
                    Math.min(SMALL, size.columns()),
                    Math.min(SMALL, a.columns()));
        } catch (RuntimeException | AssertionError refused) {
            return false;
        }
        return writesAny(type.wrap(size, c));
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        Size size = resultSize(DenseMatrix.valuesOf(a), DenseMatrix.valuesOf(b));
        T left = type.copyOf(DenseMatrix.valuesOf(a));
        T right = type.copyOf(DenseMatrix.valuesOf(b));
        T c = type.zeros(size.elements());
        int k = a.columns();
        return () -> kernel.run(left, right, c, size.rows(), size.columns(), k);
    }
}
