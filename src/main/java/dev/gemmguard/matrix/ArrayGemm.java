package dev.gemmguard.matrix;

import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.matrix.internal.Size;
import dev.gemmguard.matrix.internal.Unwritten;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a kernel over flat arrays on private copies of the operands. */
final class ArrayGemm<T> implements Gemm {
    interface Kernel<T> {
        void run(T a, T b, T c, int m, int n, int k);
    }

    private final ArrayType<T> type;
    private final BiFunction<Matrix, Matrix, Size> resultSize;
    private final Kernel<T> kernel;
    private volatile boolean addsIntoResult;

    ArrayGemm(ArrayType<T> type, BiFunction<Matrix, Matrix, Size> resultSize, Kernel<T> kernel) {
        this.type = type;
        this.resultSize = resultSize;
        this.kernel = kernel;
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        Size size = resultSize.apply(a, b);
        boolean zeroed = addsIntoResult;
        T c = zeroed ? type.zeros(size.elements()) : type.unwritten(size.elements());
        kernel.run(type.copyOf(a), type.copyOf(b), c, size.rows(), size.columns(), a.columns());
        Dense result = type.wrap(size, c);
        // A kernel that only ever does c += a * b expects zeros. One that overwrites some elements gets no such help.
        if (!zeroed && result.size() > 0 && result.find(value -> !Unwritten.is(value)) < 0) {
            if (IntStream.range(0, result.size()).anyMatch(index -> !type.isUntouched(c, index))) {
                addsIntoResult = true;
            } else if (Stream.of(a, b).anyMatch(operand -> Dense.of(operand).find(value -> value == 0) >= 0)) {
                // It may have skipped every product for being zero, so ones must show what it does.
                multiply(Dense.of(a).map(false, value -> 1), Dense.of(b).map(false, value -> 1));
            }
            return addsIntoResult ? multiply(a, b) : result;
        }
        return result;
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        Size size = resultSize.apply(a, b);
        T left = type.copyOf(a);
        T right = type.copyOf(b);
        T c = type.zeros(size.elements());
        int k = a.columns();
        return () -> kernel.run(left, right, c, size.rows(), size.columns(), k);
    }
}
