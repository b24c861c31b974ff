package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import java.util.ArrayList;
import java.util.List;

/** A batch or a convolution, computed by a plain matrix multiply. */
public record Lowered(Lowering lowering, Gemm gemm) implements Gemm {
    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        Size size = lowering.resultSize(a, b);
        double[] c = new double[size.elements()];
        boolean wide = false;
        for (int part = 0; part < lowering.parts(); part++) {
            Dense product = Subjects.call(
                    gemm,
                    lowering.lowerA(Dense.of(a), part),
                    lowering.lowerB(Dense.of(b), part),
                    Lowering.of(lowering.shape()));
            wide |= product.isWide();
            for (int index = 0; index < product.size(); index++) {
                c[lowering.indexInC(part, index / product.columns(), index % product.columns())] = product.at(index);
            }
        }
        return Dense.wrap(size.rows(), size.columns(), c).stored(wide);
    }

    /** Lowering is setup, so only the products are timed. */
    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        List<Prepared> parts = new ArrayList<>();
        try {
            for (int part = 0; part < lowering.parts(); part++) {
                parts.add(gemm.prepare(lowering.lowerA(Dense.of(a), part), lowering.lowerB(Dense.of(b), part)));
            }
        } finally {
            if (parts.size() < lowering.parts()) {
                parts.forEach(Prepared::close);
            }
        }
        return parts.size() == 1 ? parts.get(0) : inTurn(parts);
    }

    /** No one part's clock spans them all, so the host's is used. */
    private static Prepared inTurn(List<Prepared> parts) {
        return new Prepared() {
            @Override
            public void run() {
                parts.forEach(Prepared::run);
            }

            @Override
            public void synchronize() {
                parts.forEach(Prepared::synchronize);
            }

            @Override
            public void close() {
                parts.forEach(Prepared::close);
            }
        };
    }
}
