package dev.gemmguard.accuracy.internal;

import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.commons.numbers.core.Sum;

/**
 * The float64 product of two operands, with the sums that budgets scale by. Each is computed once, when first needed.
 * Sums are in units of {@link #unit}, a power of two near the largest possible product, so that squares stay in range.
 */
final class Reference {
    private static final double LARGEST_COMPENSATED = 1 << 27;

    final Dense a;
    final Dense b;
    final Window window;
    final Extent extentOfA;
    final Extent extentOfB;
    final double unit;
    private final Lazy<double[]> plain;
    private final Lazy<double[]> compensated;
    private final Lazy<double[]> squares;
    private final Lazy<double[]> magnitudes;
    private final Map<Recipe, List<Input>> rounded = new ConcurrentHashMap<>();
    private final Map<List<?>, Boolean> separations = new ConcurrentHashMap<>();

    Reference(Dense wholeA, Dense wholeB, Window window) {
        this.window = window;
        a = wholeA.selectRows(window.rows());
        b = wholeB.selectColumns(window.columns());
        extentOfA = Extent.of(a);
        extentOfB = Extent.of(b);
        unit = FloatFormat.powerOfTwo(Math.max(-1000, Math.min(1000, extentOfA.exponent() + extentOfB.exponent())));
        double scaleA = FloatFormat.powerOfTwo(-extentOfA.exponent());
        double scaleB = FloatFormat.powerOfTwo(extentOfA.exponent() - Math.getExponent(unit));
        plain = new Lazy<>(() -> Float64Product.multiply(a, b));
        compensated = new Lazy<>(this::compensatedProduct);
        squares = new Lazy<>(() -> sums(row -> square(row, scaleA), row -> square(row, scaleB)));
        magnitudes = new Lazy<>(() -> sums(row -> magnitude(row, scaleA), row -> magnitude(row, scaleB)));
    }

    private double[] sums(Float64Product.RowMap ofA, Float64Product.RowMap ofB) {
        boolean isLarge = (double) size() * k() > Float64Product.LARGEST_FOR_EJML;
        return isLarge && RoughProduct.canHold(extentOfA, extentOfB, k())
                ? RoughProduct.multiply(a, ofA, b, ofB)
                : Float64Product.blocked(a, ofA, b, ofB);
    }

    int k() {
        return a.columns();
    }

    int size() {
        return a.rows() * b.columns();
    }

    /** Whether the reference is no more accurate than a kernel in this mode, so that its error counts too. */
    boolean hasOwnError(Recipe mode) {
        return mode.isWide() && (double) size() * k() > LARGEST_COMPENSATED;
    }

    double[] values(Recipe mode) {
        return mode.isWide() && !hasOwnError(mode) ? compensated.get() : plain.get();
    }

    /** Per element, the sum of its squared products. */
    double[] squares() {
        return squares.get();
    }

    /** Per element, the sum of its products' magnitudes. */
    double[] magnitudes() {
        return magnitudes.get();
    }

    /** The mode's rules for those of the two operands that it has to round. */
    List<Input> rounded(Recipe mode) {
        return rounded.computeIfAbsent(
                mode,
                unused -> Stream.concat(
                                Stream.of(mode.a()).filter(input -> isInexact(a, input)),
                                Stream.of(mode.b()).filter(input -> isInexact(b, input)))
                        .toList());
    }

    private static boolean isInexact(Dense operand, Input input) {
        boolean alwaysFits =
                input.format() == FloatFormat.FP64 || (input.format() == FloatFormat.FP32 && !operand.isWide());
        return !alwaysFits
                && operand.find(value ->
                                Double.isFinite(value) && input.format().round(value) != value)
                        >= 0;
    }

    boolean separates(Recipe mode, Tolerance tolerance, BooleanSupplier decide) {
        return separations.computeIfAbsent(List.of(mode, tolerance.limits()), unused -> decide.getAsBoolean());
    }

    /** As accurate as twice the working precision, rounded once. */
    private double[] compensatedProduct() {
        double[] c = new double[size()];
        Parallel.tiles(a.rows(), b.columns(), 256, 16, (firstRow, rows, firstColumn, columns) -> {
            double[][] right = new double[columns][];
            Arrays.setAll(right, column -> b.column(firstColumn + column));
            for (int row = firstRow; row < firstRow + rows; row++) {
                double[] left = a.row(row);
                for (int column = 0; column < columns; column++) {
                    c[row * b.columns() + firstColumn + column] =
                            Sum.ofProducts(left, right[column]).getAsDouble();
                }
            }
        });
        return c;
    }

    private static void square(double[] row, double scale) {
        for (int j = 0; j < row.length; j++) {
            row[j] = (row[j] * scale) * (row[j] * scale);
        }
    }

    private static void magnitude(double[] row, double scale) {
        for (int j = 0; j < row.length; j++) {
            row[j] = Math.abs(row[j]) * scale;
        }
    }
}
