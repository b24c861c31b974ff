package dev.gemmguard.matrix.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import java.util.List;

/** An operation seen as one or more plain products of one shape, through the indices of its operands. */
public interface Lowering {
    static Lowering of(Operation operation) {
        if (operation instanceof Conv2d conv) {
            return ConvGeometry.of(conv);
        }
        return operation instanceof Batch batch
                ? new Stacked(batch.count(), batch.shape(), true)
                : new Stacked(1, (Shape) operation, false);
    }

    int parts();

    /** The shape of each part. */
    Shape shape();

    List<Integer> sizesOfA();

    List<Integer> sizesOfB();

    List<Integer> sizesOfC();

    /** Where an element of a part's A lies in the operand, or -1 if it is padding. */
    int indexInA(int part, int row, int position);

    int indexInB(int part, int position, int column);

    int indexInC(int part, int row, int column);

    String partName(int part);

    /** Whether the operands are already the one part's matrices. */
    default boolean isPlain() {
        return false;
    }

    default double multiplyAdds() {
        return (double) parts() * shape().m() * shape().n() * shape().k();
    }

    /** The elements in A, B and the result together, once lowered. */
    default long elements() {
        Shape shape = shape();
        return parts() * ((long) shape.k() * (shape.m() + shape.n()) + (long) shape.m() * shape.n());
    }

    default Dense lowerA(Dense a, int part) {
        return isPlain()
                ? a
                : Dense.generate(shape().m(), shape().k(), a.isWide(), (row, position) -> {
                    int index = indexInA(part, row, position);
                    return index < 0 ? 0 : a.at(index);
                });
    }

    default Dense lowerB(Dense b, int part) {
        return isPlain()
                ? b
                : Dense.generate(
                        shape().k(),
                        shape().n(),
                        b.isWide(),
                        (position, column) -> b.at(indexInB(part, position, column)));
    }

    default Dense lowerC(Dense c, int part) {
        return isPlain()
                ? c
                : Dense.generate(
                        shape().m(), shape().n(), c.isWide(), (row, column) -> c.at(indexInC(part, row, column)));
    }

    /** The rows and columns of the result, after checking that the operands belong to this operation. */
    default Size resultSize(Matrix a, Matrix b) {
        if (!Size.of(a).equals(Size.of(sizesOfA())) || !Size.of(b).equals(Size.of(sizesOfB()))) {
            throw new GemmGuardException("the operation takes operands of sizes " + sizesOfA() + " and " + sizesOfB()
                    + ", as matrices " + Size.of(sizesOfA()) + " and " + Size.of(sizesOfB()) + ", but got " + Size.of(a)
                    + " and " + Size.of(b));
        }
        return Size.of(sizesOfC());
    }

    default Gemm onto(Gemm gemm) {
        return isPlain() ? gemm : new Lowered(this, gemm);
    }
}
