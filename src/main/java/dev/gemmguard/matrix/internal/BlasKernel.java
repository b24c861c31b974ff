package dev.gemmguard.matrix.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.BlasGemm.Part;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The one implementation of {@link BlasGemm}.
 *
 * @param possible the parts that reach the kernel itself, and so can be checked
 */
public record BlasKernel(boolean rowMajor, Consumer<BlasCall> kernel, Set<Part> claimed, Set<Part> possible)
        implements BlasGemm {
    public static BlasKernel of(Layout layout, Consumer<BlasCall> kernel) {
        return new BlasKernel(
                layout == Layout.ROW_MAJOR,
                kernel,
                EnumSet.range(Part.EMPTY_SIZES, Part.PROPAGATION),
                EnumSet.allOf(Part.class));
    }

    public static BlasKernel plain(Gemm gemm) {
        return new BlasKernel(
                true,
                new ScaledProduct(gemm, FloatFormat.FP64),
                EnumSet.of(Part.PROPAGATION),
                EnumSet.range(Part.PROPAGATION, Part.BATCH_INVARIANT));
    }

    @Override
    public BlasKernel with(Part... parts) {
        Set<Part> more = EnumSet.noneOf(Part.class);
        more.addAll(claimed);
        for (Part part : parts) {
            if (!possible.contains(part)) {
                throw new GemmGuardException("a plain Gemm has no arguments for " + part
                        + "; adapt the kernel with BlasGemm.ofFloats or ofDoubles");
            }
            more.add(part);
        }
        return new BlasKernel(rowMajor, kernel, more, possible);
    }

    @Override
    public BlasKernel without(Part... parts) {
        return new BlasKernel(
                rowMajor,
                kernel,
                claimed.stream().filter(part -> !List.of(parts).contains(part)).collect(Collectors.toSet()),
                possible);
    }
}
