package dev.gemmguard.matrix.internal;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.ArrayKernel;
import dev.gemmguard.operation.internal.Blas;
import dev.gemmguard.operation.internal.BlasCall;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.operation.internal.Provenance;
import dev.gemmguard.operation.internal.Traceable;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Between the released two-dimensional types and the engine's own. */
public final class Adapters {
    private Adapters() {}

    private static final class View extends Dense implements Matrix {
        View(Dense values) {
            super(values);
        }
    }

    public static Matrix matrix(Dense values) {
        return values instanceof Matrix matrix ? matrix : new View(values);
    }

    public static Dense dense(Matrix matrix) {
        return matrix instanceof Dense dense ? dense : Dense.wrap(matrix.rows(), matrix.columns(), matrix.toDoubles());
    }

    public static Recipe recipe(PrecisionMode mode) {
        return Presets.named(mode.toString());
    }

    public static PrecisionMode preset(Recipe recipe) {
        return declared(recipe.base()).preset();
    }

    public static DeclaredMode declared(Recipe recipe) {
        return DeclaredMode.parse(recipe.toString());
    }

    public static Lowering lowering(Operation operation) {
        return Lowering.parse(operation.toString());
    }

    public static Kernel kernel(Gemm gemm) {
        return new GemmKernel(gemm);
    }

    @SuppressWarnings("unchecked") // BlasGemm has one implementation.
    public static Blas<BlasGemm.Part> blas(BlasGemm gemm) {
        return Handles.open((Handle<Blas<BlasGemm.Part>>) gemm);
    }

    /** A row-major kernel that takes its arguments as one call. */
    public static BlasGemm blas(Consumer<BlasCall> kernel, Provenance provenance) {
        return BlasGemm.ofDoubles(BlasGemm.Layout.ROW_MAJOR, new Calling(kernel, provenance));
    }

    private record Calling(Consumer<BlasCall> kernel, Provenance provenance)
            implements BlasGemm.DoubleKernel, Traceable {
        @Override
        public void gemm(
                boolean transA,
                boolean transB,
                int m,
                int n,
                int k,
                double alpha,
                double[] a,
                int offsetA,
                int lda,
                double[] b,
                int offsetB,
                int ldb,
                double beta,
                double[] c,
                int offsetC,
                int ldc) {
            kernel.accept(new BlasCall(
                    m,
                    n,
                    k,
                    alpha,
                    new BlasCall.Operand(a, offsetA, lda, transA),
                    new BlasCall.Operand(b, offsetB, ldb, transB),
                    beta,
                    new BlasCall.Operand(c, offsetC, ldc, false)));
        }
    }

    /** A back end's plain product, which keeps the back end's origin however it is wrapped. */
    public static Gemm traced(Gemm gemm, Provenance provenance) {
        return gemm instanceof Traceable known && known.provenance().equals(provenance)
                ? gemm
                : new Traced(gemm, provenance);
    }

    private record Traced(Gemm gemm, Provenance provenance) implements Gemm, Traceable {
        @Override
        public Matrix multiply(Matrix a, Matrix b) {
            return gemm.multiply(a, b);
        }

        @Override
        public Prepared prepare(Matrix a, Matrix b) {
            return gemm.prepare(a, b);
        }
    }

    /** A layer's kernel, for that one layer. */
    public static Kernel kernel(LayerKernel kernel, Computation layer) {
        return new Bound(Handles.open(kernel).apply(layer), layer);
    }

    private record Bound(ArrayKernel<?> arrays, Computation layer) implements Kernel {
        @Override
        public Dense compute(List<Dense> inputs) {
            return arrays.compute(inputs, layer.resultSize(inputs));
        }

        @Override
        public Gemm.Prepared prepare(List<Dense> inputs) {
            return arrays.prepare(inputs, layer.resultSize(inputs))::run;
        }

        @Override
        public Provenance provenance() {
            return Provenance.OWN_CODE;
        }

        @Override
        public Optional<Computation> boundTo() {
            return Optional.of(layer);
        }
    }
}
