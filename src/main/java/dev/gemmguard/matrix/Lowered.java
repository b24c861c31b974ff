package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Subjects;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** A batch or a convolution, computed by a plain matrix multiply. */
record Lowered(Lowering lowering, Gemm gemm) implements Gemm, Traceable {
    @Override
    public Provenance provenance() {
        return Traceable.provenanceOf(gemm);
    }

    @Override
    public Optional<Computation> boundTo() {
        return Optional.of(lowering);
    }

    private Matrix part(Matrix operand, boolean isA, int part) {
        Dense values = Handles.open(operand);
        return new Matrix(isA ? lowering.lowerA(values, part) : lowering.lowerB(values, part));
    }

    @Override
    public boolean takesDoubles() {
        return Traceable.takesDoubles(gemm);
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        Size size = lowering.resultSize(List.of(Handles.open(a), Handles.open(b)));
        double[] c = new double[size.elements()];
        boolean wide = false;
        for (int part = 0; part < lowering.parts(); part++) {
            Matrix left = part(a, true, part);
            Matrix right = part(b, false, part);
            Dense product = Subjects.sized(
                    new Size(left.rows(), right.columns()),
                    () -> Handles.open(Objects.requireNonNull(gemm.multiply(left, right), "it returned null")));
            wide |= product.isWide();
            for (int index = 0; index < product.size(); index++) {
                c[lowering.indexInC(part, index / product.columns(), index % product.columns())] = product.at(index);
            }
        }
        return new Matrix(Dense.wrap(size.rows(), size.columns(), c).stored(wide));
    }

    /** Lowering is setup, so only the products are timed. */
    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        List<Prepared> parts = new ArrayList<>();
        try {
            for (int part = 0; part < lowering.parts(); part++) {
                parts.add(gemm.prepare(part(a, true, part), part(b, false, part)));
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
