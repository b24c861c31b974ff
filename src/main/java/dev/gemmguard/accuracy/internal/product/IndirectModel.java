package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Factors;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.function.IntFunction;

/** The errors of a fast algorithm: those of the sums that it really forms, whose terms are larger than the result's. */
final class IndirectModel implements Oracle.Model {
    private record Sum(Oracle.Model model, double factor) {}

    private final Oracle.Model direct;
    private final List<Sum> sums;

    IndirectModel(
            Oracle.Model direct,
            ProductOracle oracle,
            List<List<Dense>> intermediates,
            Recipe mode,
            boolean truncation) {
        this.direct = direct;
        sums = intermediates.stream()
                .map(each -> {
                    ProductOracle own = new ProductOracle(new Factors(oracle.factors.lowering, each), oracle.window());
                    return new Sum(
                            new ProductModel(own, mode.withOutput(mode.storage()), truncation),
                            own.unit() / oracle.unit());
                })
                .toList();
    }

    @Override
    public Noise noise(int index) {
        return joined(direct.noise(index), sum -> sums.get(sum).model().noise(index));
    }

    /** Such a kernel rounds other values than the operands, so none of its error can be predicted. */
    private Noise joined(Noise own, IntFunction<Noise> ofSum) {
        double variance = 0;
        for (int sum = 0; sum < sums.size(); sum++) {
            variance += Math.pow(ofSum.apply(sum).scale() * sums.get(sum).factor(), 2);
        }
        return new Noise(0, Math.max(own.inputs() + own.sums(), variance), own.drift(), own.output());
    }

    @Override
    public IntFunction<Oracle.Replayed> replay() {
        IntFunction<Oracle.Replayed> own = direct.replay();
        List<IntFunction<Oracle.Replayed>> others =
                sums.stream().map(sum -> sum.model().replay()).toList();
        return index -> {
            Oracle.Replayed met = own.apply(index);
            return new Oracle.Replayed(
                    joined(met.noise(), sum -> others.get(sum).apply(index).noise()),
                    met.ofA(),
                    met.ofB(),
                    met.ofSums());
        };
    }
}
