package dev.gemmguard.contract.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.operation.internal.kernel.Blas;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/** Runs a scenario on small integers, and compares with the exact answer. */
final class ExactCheck {
    private ExactCheck() {}

    static Optional<String> violation(Blas<BlasGemm.Part> kernel, Recipe mode, Scenario scenario) {
        Random random = new Random(scenario.volume());
        Scenario.Data data = scenario.data();
        // Long sums get smaller terms, so that they stay exact in bfloat16.
        int largest = scenario.k() > 512 ? 1 : 2;
        Dense a = operand(scenario.m(), scenario.k(), largest, data == Scenario.Data.NAN_IN_INPUTS, random);
        Dense b = operand(scenario.k(), scenario.n(), largest, data == Scenario.Data.NAN_IN_INPUTS, random);
        // No product is a half, so an element that the kernel skips cannot be right by luck. C also gets the lowest bit
        // that leaves every sum exact, so that a kernel which reads it in a narrower format is found out.
        int spare = Math.min(Math.min(mode.result().bits(), mode.accumulator().bits()), FloatFormat.FP32.bits())
                - 2
                - Math.getExponent(2.0 * largest * largest * scenario.k() + 6);
        double fraction = 0.5 + (spare > 1 ? Math.scalb(1.0, -spare) : 0);
        Dense c = operand(scenario.m(), scenario.n(), largest, data == Scenario.Data.NAN_IN_C, random)
                .map(true, value -> value + fraction);
        if ((data == Scenario.Data.ONE_NAN || data == Scenario.Data.ONE_INFINITY) && scenario.volume() > 0) {
            double special = data == Scenario.Data.ONE_NAN ? Double.NaN : Double.POSITIVE_INFINITY;
            int inA = random.nextInt(scenario.k());
            int inB = (inA + 1) % scenario.k();
            // Each special value meets a zero, which a kernel that skips zeros would get wrong.
            a = with(with(a, 0, inB, 0), scenario.m() - 1, inA, special);
            b = with(with(b, inA, 0, 0), inB, scenario.n() - 1, -special);
        }
        Arrangement arrangement = new Arrangement(scenario, kernel.rowMajor(), a::get, b::get, c::get);
        kernel.kernel().accept(arrangement.call);
        Optional<String> trespass =
                arrangement.trespass(new Arrangement(scenario, kernel.rowMajor(), a::get, b::get, c::get));
        return trespass.isPresent() ? trespass : wrongElement(scenario, mode, a, b, c, arrangement.result());
    }

    private static Dense operand(int rows, int columns, int largest, boolean nan, Random random) {
        return Dense.generate(
                rows,
                columns,
                true,
                (row, column) -> nan ? Double.NaN : (1 + random.nextInt(largest)) * (random.nextBoolean() ? 1 : -1));
    }

    private static Dense with(Dense matrix, int atRow, int atColumn, double value) {
        return Dense.generate(
                matrix.rows(),
                matrix.columns(),
                true,
                (row, column) -> row == atRow && column == atColumn ? value : matrix.get(row, column));
    }

    private static Optional<String> wrongElement(
            Scenario scenario, Recipe recipe, Dense a, Dense b, Dense c, Dense result) {
        boolean losesInfinity = recipe.isSplit()
                || Stream.of(recipe.a().format(), recipe.b().format(), recipe.result())
                        .anyMatch(format -> !format.hasInfinity());
        for (int row = 0; row < scenario.m(); row++) {
            for (int column = 0; column < scenario.n(); column++) {
                double sum = 0;
                for (int p = 0; p < scenario.k(); p++) {
                    sum += a.at(row * scenario.k() + p) * b.at(p * scenario.n() + column);
                }
                // BLAS does not read what it multiplies by a zero scalar; EJML would give NaN here.
                double exact = (scenario.alpha() == 0 ? 0 : scenario.alpha() * sum)
                        + (scenario.beta() == 0 ? 0 : scenario.beta() * c.get(row, column));
                double got = result.get(row, column);

                if (got != recipe.output().round(exact)
                        && !(Double.isNaN(got)
                                && (Double.isNaN(exact) || (losesInfinity && Double.isInfinite(exact))))) {
                    return Optional.of("C[" + row + ", " + column + "] is " + Text.digits(got, 9) + ", not "
                            + Text.digits(exact, 9));
                }
            }
        }
        return Optional.empty();
    }
}
