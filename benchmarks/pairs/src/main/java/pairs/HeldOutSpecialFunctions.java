package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.distribution.PoissonDistribution;
import org.apache.commons.math3.special.BesselJ;
import org.apache.commons.math3.special.Beta;
import org.apache.commons.math3.special.Gamma;
import org.apache.commons.numbers.gamma.Erfc;
import org.apache.commons.numbers.gamma.LogBeta;
import org.hipparchus.distribution.continuous.GammaDistribution;
import org.hipparchus.distribution.continuous.TDistribution;
import org.hipparchus.special.Erf;

/** Held-out special functions and distributions. */
final class HeldOutSpecialFunctions {
    private HeldOutSpecialFunctions() {}

    static List<Pair> pairs(Data data) {
        double[] arguments = data.uniform(200, 0.2, 15);
        double[] scores = data.normal(300, 0, 1.2);
        double[] shapes = data.uniform(200, 0.5, 40);
        double otherShape = data.uniform(1, 1, 20)[0];
        double[] radii = data.uniform(150, 0.1, 6);
        double rate = data.uniform(1, 20, 45)[0];
        double[] waits = data.uniform(200, 0.2, 25);
        double scale = data.uniform(1, 1.5, 3)[0];
        return List.of(
                new Pair(
                        "special: Commons Numbers gamma against Commons Math",
                        () -> Data.map(arguments, org.apache.commons.numbers.gamma.Gamma::value),
                        () -> Data.map(arguments, Gamma::gamma)),
                new Pair(
                        "special: Commons Numbers erfc against Hipparchus",
                        () -> Data.map(scores, Erfc::value),
                        () -> Data.map(scores, x -> Erf.erfc(x))),
                new Pair(
                        "special: Commons Numbers log beta against Commons Math",
                        () -> Data.map(shapes, shape -> LogBeta.value(shape, otherShape)),
                        () -> Data.map(shapes, shape -> Beta.logBeta(shape, otherShape))),
                new Pair(
                        "special: Commons Math Bessel J1",
                        () -> Data.map(radii, x -> BesselJ.value(1, x)),
                        () -> Data.map(radii, HeldOutSpecialFunctions::besselSeries)),
                new Pair(
                        "distributions: Commons Math Poisson probabilities",
                        () -> commonsPoisson(rate, 100),
                        () -> poisson(rate, 100)),
                new Pair(
                        "distributions: Hipparchus gamma density of shape 4",
                        () -> Data.map(waits, new GammaDistribution(4, scale)::density),
                        () -> Data.map(waits, x -> Math.pow(x / scale, 3) * Math.exp(-x / scale) / (6 * scale))),
                new Pair(
                        "distributions: Hipparchus Student t density against Commons Math",
                        () -> Data.map(scores, new TDistribution(12)::density),
                        () -> Data.map(scores, new org.apache.commons.math3.distribution.TDistribution(12)::density)));
    }

    private static double besselSeries(double x) {
        double term = x / 2;
        double sum = term;
        for (int k = 1; k < 30; k++) {
            term *= -x * x / (4 * k * (k + 1));
            sum += term;
        }
        return sum;
    }

    private static double[] commonsPoisson(double rate, int counts) {
        PoissonDistribution distribution = new PoissonDistribution(rate);
        double[] probabilities = new double[counts];
        Arrays.setAll(probabilities, count -> distribution.probability(count));
        return probabilities;
    }

    private static double[] poisson(double rate, int counts) {
        double[] probabilities = new double[counts];
        probabilities[0] = Math.exp(-rate);
        for (int count = 1; count < counts; count++) {
            probabilities[count] = probabilities[count - 1] * rate / count;
        }
        return probabilities;
    }
}
