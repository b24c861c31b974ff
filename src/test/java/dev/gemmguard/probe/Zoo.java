package dev.gemmguard.probe;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP64;
import static dev.gemmguard.precision.PrecisionMode.TF32;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Kernels;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Kernels whose arithmetic is known, each with the name that a probe must give it. */
final class Zoo {
    private Zoo() {}

    record Animal(String description, String name, Gemm gemm) {
        @Override
        public String toString() {
            return description;
        }
    }

    /** Kernels that are the same at every shape. */
    static List<Animal> uniform() {
        List<Animal> zoo = new ArrayList<>();
        Kernels.honest(FloatFormat.FP32)
                .forEach((order, gemm) -> zoo.add(new Animal("float32 " + order, "fp32", gemm)));
        Kernels.honest(FloatFormat.FP64)
                .forEach((order, gemm) -> zoo.add(new Animal("float64 " + order, "fp64", gemm)));
        for (Backend backend : Backends.all()) {
            if (backend.unavailable().isEmpty() && !backend.name().startsWith("cublas")) {
                backend.modes()
                        .forEach(mode ->
                                zoo.add(new Animal(backend.name() + " " + mode, mode.toString(), backend.gemm(mode))));
            }
        }
        Gemm fp64 = Backends.gemm("ejml", FP64);
        for (Rounding rounding : Rounding.values()) {
            Stream.of(FloatFormat.TF32, FloatFormat.BF16, FloatFormat.FP16)
                    .forEach(format -> zoo.add(new Animal(
                            format + " " + rounding + " on a CPU",
                            Names.of(format),
                            Kernels.rounding(format, rounding))));
        }
        zoo.add(new Animal(
                "float32 with a float64 accumulator",
                "fp32",
                Kernels.floats((a, b, i, j) -> Kernels.chain(FloatFormat.FP64, false, a, b, 0, a.length, 1))));
        zoo.add(new Animal(
                "float64 with inputs through float32", "fp32", Kernels.withInputs(fp64, value -> (float) value, value ->
                        (float) value)));
        zoo.add(new Animal(
                "float64 with the result through float32", "fp32", Kernels.withOutput(fp64, value -> (float) value)));
        zoo.add(new Animal("float32 that flushes subnormals", "fp32", flushing()));
        zoo.add(new Animal(
                "autocast on a CPU",
                "bf16-out16",
                Kernels.withOutput(Kernels.rounding(BF16), FloatFormat.BF16::round)));
        zoo.add(new Animal(
                "scalar float16",
                "fp16-acc16",
                Kernels.withInputs(
                        Kernels.honest(FloatFormat.FP16).get("sequential"), FP16::roundInput, FP16::roundInput)));
        zoo.add(new Animal(
                "TF32 in A alone", "mixed", Kernels.withInputs(Kernels.fp32(), TF32::roundInput, value -> value)));
        zoo.add(new Animal(
                "BF16 in B alone", "mixed", Kernels.withInputs(Kernels.fp32(), value -> value, BF16::roundInput)));
        zoo.add(new Animal("float64 with B through float32", "mixed", Kernels.withInputs(fp64, value -> value, value ->
                (float) value)));
        zoo.add(new Animal(
                "inputs of 16 bits",
                "unrecognised",
                Kernels.withInputs(
                        Kernels.fp32(),
                        value -> Rounding.NEAREST_EVEN.toBits(value, 16),
                        value -> Rounding.NEAREST_EVEN.toBits(value, 16))));
        zoo.add(new Animal(
                "float32 with a bfloat16 output",
                "unrecognised",
                Kernels.withOutput(Kernels.fp32(), FloatFormat.BF16::round)));
        zoo.add(new Animal("garbage", "unrecognised", Kernels.floats((a, b, i, j) -> Math.sin(i + 7.0 * j + a[0]))));
        zoo.add(new Animal("all zeros", "unrecognised", Kernels.floats((a, b, i, j) -> 0)));
        zoo.add(new Animal(
                "scaled by 1.001", "unrecognised", Kernels.withOutput(Kernels.fp32(), value -> value * 1.001)));
        return zoo;
    }

    /** Faults that need room: at least 4 rows and columns, and k of 64. */
    static List<Animal> local(Shape shape) {
        int m = shape.m();
        int n = shape.n();
        int k = shape.k();
        return List.of(
                new Animal(
                        "TF32 in the corner tile",
                        "mixed",
                        Kernels.roundingWhere(TF32, (i, j, p) -> i >= m - 2 && j >= n - 3)),
                new Animal("TF32 in one element", "mixed", Kernels.roundingWhere(TF32, (i, j, p) -> i == 1 && j == 2)),
                new Animal(
                        "TF32 except at the edges",
                        "mixed",
                        Kernels.roundingWhere(TF32, (i, j, p) -> i < m - 1 && j < n - 1)),
                new Animal(
                        "BF16 in the last stretch of k", "mixed", Kernels.roundingWhere(BF16, (i, j, p) -> p >= k - 5)),
                new Animal("TF32 at one position", "mixed", Kernels.roundingWhere(TF32, (i, j, p) -> p == 37)),
                new Animal(
                        "BF16 in one tile of TF32",
                        "mixed",
                        Kernels.withInputs(
                                Kernels.roundingWhere(BF16, (i, j, p) -> i == 0 && j < 2),
                                TF32::roundInput,
                                TF32::roundInput)),
                new Animal("float16 partial sums", "mixed", narrowPartials(FloatFormat.FP16, Parallel.ceilDiv(k, 4))),
                new Animal("bfloat16 partial sums", "mixed", narrowPartials(FloatFormat.BF16, Parallel.ceilDiv(k, 2))),
                new Animal(
                        "BF16 with bfloat16 partial sums",
                        "mixed",
                        Kernels.withInputs(narrowPartials(FloatFormat.BF16, 32), BF16::roundInput, BF16::roundInput)),
                new Animal(
                        "a bfloat16 output in one row",
                        "mixed",
                        Kernels.changed(Kernels.fp32(), (i, j, p) -> i == 3, FloatFormat.BF16::round)),
                new Animal(
                        "a missing last column",
                        "unrecognised",
                        Kernels.changed(Kernels.fp32(), (i, j, p) -> j == n - 1, value -> 0)),
                new Animal(
                        "a dropped last position",
                        "unrecognised",
                        Kernels.floats((a, b, i, j) -> Kernels.chain(FloatFormat.FP32, true, a, b, 0, k - 1, 1))),
                new Animal(
                        "int8",
                        "fp32+in=int8/tensor",
                        (a, b) -> Kernels.fp32()
                                .multiply(
                                        Handles.wrap(Matrix.class, int8(Handles.open(a))),
                                        Handles.wrap(Matrix.class, int8(Handles.open(b))))),
                new Animal(
                        "Strassen",
                        "unrecognised",
                        (a, b) -> Handles.wrap(Matrix.class, strassen(Handles.open(a), Handles.open(b)))));
    }

    static Gemm flushing() {
        DoubleUnaryOperator flush = value -> Math.abs(value) < Float.MIN_NORMAL ? 0 : value;
        return Kernels.withOutput(Kernels.withInputs(Kernels.fp32(), flush, flush), flush);
    }

    static Gemm narrowPartials(FloatFormat format, int size) {
        return Kernels.floats((a, b, i, j) -> Kernels.blocked(FloatFormat.FP32, true, a, b, size, format::round));
    }

    private static Dense int8(Dense matrix) {
        double step = Arrays.stream(matrix.toDoubles()).map(Math::abs).max().orElseThrow() / 127;
        return matrix.map(false, value -> Math.rint(value / step) * step);
    }

    /** One level, with odd sizes padded by zeros. */
    private static Dense strassen(Dense a, Dense b) {
        int[][] ofA = {
            {1, 0, 0, 1}, {0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 0, 1}, {1, 1, 0, 0}, {-1, 0, 1, 0}, {0, 1, 0, -1}
        };
        int[][] ofB = {
            {1, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0}, {0, 0, 0, 1}, {1, 1, 0, 0}, {0, 0, 1, 1}
        };
        int[][] intoC = {{1, 0, 0, 1, -1, 0, 1}, {0, 0, 1, 0, 1, 0, 0}, {0, 1, 0, 1, 0, 0, 0}, {1, -1, 1, 0, 0, 1, 0}};
        List<Matrix> products = IntStream.range(0, 7)
                .mapToObj(index -> Kernels.fp32()
                        .multiply(
                                Handles.wrap(Matrix.class, quarters(a, ofA[index])),
                                Handles.wrap(Matrix.class, quarters(b, ofB[index]))))
                .toList();
        int height = products.get(0).rows();
        int width = products.get(0).columns();
        return Dense.generate(
                a.rows(),
                b.columns(),
                false,
                (row, column) -> IntStream.range(0, 7)
                        .mapToDouble(index -> intoC[row / height * 2 + column / width][index]
                                * products.get(index).get(row % height, column % width))
                        .reduce(0, (x, y) -> (float) (x + y)));
    }

    private static Dense quarters(Dense matrix, int[] weights) {
        int height = (matrix.rows() + 1) / 2;
        int width = (matrix.columns() + 1) / 2;
        return Dense.generate(height, width, false, (row, column) -> {
            double sum = 0;
            for (int quarter = 0; quarter < 4; quarter++) {
                int i = row + quarter / 2 * height;
                int j = column + quarter % 2 * width;
                sum += i < matrix.rows() && j < matrix.columns() ? weights[quarter] * matrix.get(i, j) : 0;
            }
            return sum;
        });
    }
}
