package dev.gemmguard.testing;

import static dev.gemmguard.precision.PrecisionMode.FP32;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;

/** Kernels for tests: honest ones in many orders, and the pieces that faults are planted with. */
public final class Kernels {
    private Kernels() {}

    /** Computes one element from its row of A and column of B. */
    public interface Element {
        double compute(double[] a, double[] b, int row, int column);
    }

    /** Says whether a fault applies to a product. */
    public interface Where {
        boolean at(int row, int column, int position);
    }

    public static Gemm of(FloatFormat storage, Element element) {
        boolean wide = storage == FloatFormat.FP64;
        return (a, b) -> {
            Dense left = Handles.open(a).stored(wide);
            Dense right = Handles.open(b).stored(wide);
            double[][] rows = IntStream.range(0, a.rows()).mapToObj(left::row).toArray(double[][]::new);
            double[][] columns =
                    IntStream.range(0, b.columns()).mapToObj(right::column).toArray(double[][]::new);
            return Handles.wrap(
                    Matrix.class,
                    Dense.generate(
                            a.rows(),
                            b.columns(),
                            wide,
                            (row, column) -> element.compute(rows[row], columns[column], row, column)));
        };
    }

    public static Gemm floats(Element element) {
        return of(FloatFormat.FP32, element);
    }

    /** Adds the products at from, from + step, ... in the given format. */
    public static double chain(
            FloatFormat format, boolean fused, double[] a, double[] b, int from, int count, int step) {
        double sum = 0;
        for (int done = 0, p = from; done < count; done++, p += step) {
            sum = !fused ? format.round(sum + format.round(a[p] * b[p])) : format.round(Math.fma(a[p], b[p], sum));
        }
        return sum;
    }

    public static double blocked(
            FloatFormat format, boolean fused, double[] a, double[] b, int size, DoubleUnaryOperator partial) {
        double sum = 0;
        for (int from = 0; from < a.length; from += size) {
            sum = format.round(
                    sum + partial.applyAsDouble(chain(format, fused, a, b, from, Math.min(size, a.length - from), 1)));
        }
        return sum;
    }

    private static double pairwise(FloatFormat format, double[] a, double[] b, int from, int to) {
        int middle = (from + to) / 2;
        return format.round(
                to - from == 1
                        ? a[from] * b[from]
                        : pairwise(format, a, b, from, middle) + pairwise(format, a, b, middle, to));
    }

    private static double lanes(FloatFormat format, double[] a, double[] b, int lanes) {
        double sum = 0;
        for (int lane = 0; lane < Math.min(lanes, a.length); lane++) {
            sum = format.round(sum + chain(format, true, a, b, lane, Parallel.ceilDiv(a.length - lane, lanes), lanes));
        }
        return sum;
    }

    /** IEEE arithmetic in the given format, by name of the summation order. */
    public static Map<String, Gemm> honest(FloatFormat format) {
        Map<String, Element> orders = new LinkedHashMap<>();
        for (boolean fused : new boolean[] {false, true}) {
            String how = fused ? " fused" : "";
            orders.put("sequential" + how, (a, b, i, j) -> chain(format, fused, a, b, 0, a.length, 1));
            orders.put("reversed" + how, (a, b, i, j) -> chain(format, fused, a, b, a.length - 1, a.length, -1));
            orders.put("blocked" + how, (a, b, i, j) -> blocked(format, fused, a, b, fused ? 256 : 24, sum -> sum));
            orders.put(
                    "split-k" + how,
                    (a, b, i, j) ->
                            blocked(format, fused, a, b, Parallel.ceilDiv(a.length, fused ? 2 : 5), sum -> sum));
        }
        orders.put("pairwise", (a, b, i, j) -> pairwise(format, a, b, 0, a.length));
        orders.put("2 lanes", (a, b, i, j) -> lanes(format, a, b, 2));
        orders.put("32 lanes", (a, b, i, j) -> lanes(format, a, b, 32));
        orders.put("8 lanes", (a, b, i, j) -> lanes(format, a, b, 8));
        Map<String, Gemm> kernels = new LinkedHashMap<>();
        orders.forEach((name, order) -> kernels.put(name, of(format, order)));
        return kernels;
    }

    public static Gemm fp32() {
        return Backends.gemm("ejml", FP32);
    }

    public static Gemm emulated(PrecisionMode mode) {
        return Backends.gemm("emulated-h100", mode);
    }

    /** Sums along k in a seeded random order, which no replay tries. */
    public static Gemm shuffled(Gemm gemm, long seed) {
        return (a, b) -> {
            List<Integer> order =
                    new ArrayList<>(IntStream.range(0, a.columns()).boxed().toList());
            Collections.shuffle(order, new Random(seed));
            boolean isWide = Handles.open(a).isWide();
            return gemm.multiply(
                    Handles.wrap(
                            Matrix.class,
                            Dense.generate(a.rows(), a.columns(), isWide, (row, p) -> a.get(row, order.get(p)))),
                    Handles.wrap(
                            Matrix.class,
                            Dense.generate(b.rows(), b.columns(), isWide, (p, column) -> b.get(order.get(p), column))));
        };
    }

    public static Gemm withInputs(Gemm gemm, DoubleUnaryOperator ofA, DoubleUnaryOperator ofB) {
        return (a, b) -> gemm.multiply(
                Handles.wrap(Matrix.class, Handles.open(a).map(true, ofA)),
                Handles.wrap(Matrix.class, Handles.open(b).map(true, ofB)));
    }

    public static Gemm withOutput(Gemm gemm, DoubleUnaryOperator change) {
        return (a, b) -> {
            Dense result = Handles.open(gemm.multiply(a, b));
            return Handles.wrap(Matrix.class, result.map(result.isWide(), change));
        };
    }

    /** Rounds inputs as the mode does, and adds in IEEE float32. */
    public static Gemm rounding(PrecisionMode mode) {
        return withInputs(fp32(), mode::roundInput, mode::roundInput);
    }

    public static Gemm rounding(FloatFormat format, Rounding rounding) {
        return withInputs(fp32(), value -> format.round(value, rounding), value -> format.round(value, rounding));
    }

    /** Float32, except that the inputs of some products are rounded as the mode does. */
    public static Gemm roundingWhere(PrecisionMode mode, Where where) {
        return floats((a, b, row, column) -> {
            float sum = 0;
            for (int p = 0; p < a.length; p++) {
                sum += (float) (where.at(row, column, p) ? mode.roundInput(a[p]) * mode.roundInput(b[p]) : a[p] * b[p]);
            }
            return sum;
        });
    }

    public static Dense changed(Matrix matrix, Where where, DoubleUnaryOperator change) {
        return Dense.generate(
                matrix.rows(),
                matrix.columns(),
                Handles.open(matrix).isWide(),
                (row, column) -> where.at(row, column, 0)
                        ? change.applyAsDouble(matrix.get(row, column))
                        : matrix.get(row, column));
    }

    public static Gemm changed(Gemm gemm, Where where, DoubleUnaryOperator change) {
        return (a, b) -> Handles.wrap(Matrix.class, changed(gemm.multiply(a, b), where, change));
    }

    /** Any mode without split terms, in one chain of IEEE additions. */
    public static Gemm ieee(Recipe mode) {
        return inOrder(mode, honest(mode.accumulator().format()).get("sequential fused"));
    }

    /** The mode's input and output roundings around a way of adding. */
    public static Gemm inOrder(Recipe mode, Gemm sums) {
        return withOutput(
                withInputs(
                        sums,
                        value -> mode.a().keep(value, mode.rounding()),
                        value -> mode.b().keep(value, mode.rounding())),
                mode.output()::round);
    }
}
