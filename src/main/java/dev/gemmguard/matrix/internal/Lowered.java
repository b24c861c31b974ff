package dev.gemmguard.matrix.internal;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Gemm.Prepared;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A batch or a convolution, computed by a plain matrix multiply. */
public record Lowered(Lowering lowering, Kernel product) implements Kernel {
    public static Gemm of(Lowering lowering, Gemm product) {
        return new Lowered(lowering, Kernel.of(product)).asGemm();
    }

    @Override
    public Provenance provenance() {
        return product.provenance();
    }

    @Override
    public Optional<Computation> boundTo() {
        return Optional.of(lowering);
    }

    private List<Dense> factors(List<Dense> inputs, int part) {
        return List.of(lowering.lowerA(inputs.get(0), part), lowering.lowerB(inputs.get(1), part));
    }

    @Override
    public boolean takesDoubles() {
        return product.takesDoubles();
    }

    @Override
    public Dense compute(List<Dense> inputs) {
        Size size = lowering.resultSize(inputs);
        double[] c = new double[size.elements()];
        boolean wide = false;
        for (int part = 0; part < lowering.parts(); part++) {
            List<Dense> factors = factors(inputs, part);
            Dense result = Subjects.sized(
                    new Size(factors.get(0).rows(), factors.get(1).columns()), () -> product.compute(factors));
            wide |= result.isWide();
            for (int index = 0; index < result.size(); index++) {
                c[lowering.indexInC(part, index / result.columns(), index % result.columns())] = result.at(index);
            }
        }
        return Dense.wrap(size.rows(), size.columns(), c).stored(wide);
    }

    /** Lowering is setup, so only the products are timed. */
    @Override
    public Prepared prepare(List<Dense> inputs) {
        List<Prepared> parts = new ArrayList<>();
        try {
            for (int part = 0; part < lowering.parts(); part++) {
                parts.add(product.prepare(factors(inputs, part)));
            }
        } finally {
            if (parts.size() < lowering.parts()) {
                parts.forEach(Prepared::close);
            }
        }
        return parts.size() == 1 ? parts.get(0) : inTurn(parts);
    }

    /** A part's own clock times only that part, so the whole is timed by the host's clock. */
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
