package dev.gemmguard.formula.random;

import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
import dev.gemmguard.accuracy.internal.model.Sample;
import dev.gemmguard.precision.internal.Recipe;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Optional;

/** An oracle that offers no causes. The search for one changes no verdict, and takes most of a failure's time. */
final class Undiagnosed {
    private Undiagnosed() {}

    static Oracle of(Oracle oracle) {
        return (Oracle) Proxy.newProxyInstance(
                Oracle.class.getClassLoader(), new Class<?>[] {Oracle.class}, (proxy, method, arguments) -> {
                    Object answer = method.invoke(oracle, arguments);
                    if (answer instanceof Oracle other) {
                        return of(other);
                    }
                    return answer instanceof Sample sample ? withoutCauses(sample) : answer;
                });
    }

    private static Sample withoutCauses(Sample sample) {
        return new Sample(sample.indices) {
            @Override
            public double[] computeIdeal(Recipe mode) {
                return sample.computeIdeal(mode);
            }

            @Override
            public List<double[]> computeRuns(Recipe operands, Recipe sums) {
                return sample.computeRuns(operands, sums);
            }

            @Override
            public Optional<OwnCauses> causes(Recipe mode, double[] results) {
                return Optional.of(OwnCauses.NONE);
            }
        };
    }
}
