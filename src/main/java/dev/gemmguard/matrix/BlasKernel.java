package dev.gemmguard.matrix;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Blas;
import dev.gemmguard.operation.internal.BlasCall;
import dev.gemmguard.operation.internal.ScaledProduct;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The one implementation of {@link BlasGemm}. */
final class BlasKernel extends Handle<Blas<BlasGemm.Part>> implements BlasGemm {
    private BlasKernel(Blas<Part> blas) {
        super(blas);
    }

    static BlasKernel of(Layout layout, Object source, Consumer<BlasCall> kernel) {
        return new BlasKernel(new Blas<>(
                layout == Layout.ROW_MAJOR,
                kernel,
                Traceable.provenanceOf(source),
                EnumSet.range(Part.EMPTY_SIZES, Part.PROPAGATION),
                EnumSet.allOf(Part.class)));
    }

    static BlasKernel plain(Gemm gemm) {
        ScaledProduct product = new ScaledProduct(
                (a, b) -> DenseMatrix.valuesOf(gemm.multiply(new DenseMatrix(a), new DenseMatrix(b))),
                FloatFormat.FP64);
        return new BlasKernel(new Blas<>(
                true,
                product,
                Traceable.provenanceOf(gemm),
                EnumSet.of(Part.PROPAGATION),
                EnumSet.range(Part.PROPAGATION, Part.BATCH_INVARIANT)));
    }

    @Override
    public BlasKernel with(Part... parts) {
        for (Part part : parts) {
            if (!Handles.open(this).possible().contains(part)) {
                throw new GemmGuardException("a plain Gemm has no arguments for " + part
                        + "; adapt the kernel with BlasGemm.ofFloats or ofDoubles");
            }
        }
        return claiming(Stream.concat(Handles.open(this).claimed().stream(), Stream.of(parts)));
    }

    @Override
    public BlasKernel without(Part... parts) {
        return claiming(Handles.open(this).claimed().stream()
                .filter(part -> !List.of(parts).contains(part)));
    }

    private BlasKernel claiming(Stream<Part> parts) {
        Blas<Part> blas = Handles.open(this);
        return new BlasKernel(new Blas<>(
                blas.rowMajor(), blas.kernel(), blas.provenance(), parts.collect(Collectors.toSet()), blas.possible()));
    }
}
