package pairs;

import static pairs.Data.map;

import java.util.List;
import org.apache.commons.math3.distribution.NormalDistribution;
import org.apache.commons.math3.special.Beta;
import org.apache.commons.math3.special.Erf;
import org.apache.commons.numbers.gamma.InverseErf;
import org.apache.commons.numbers.gamma.LogGamma;
import org.apache.commons.numbers.gamma.RegularizedBeta;
import org.apache.commons.numbers.gamma.RegularizedGamma;
import org.hipparchus.distribution.discrete.BinomialDistribution;
import org.hipparchus.special.Gamma;

/** Held-out pairs in special functions and distributions. */
final class TuningSpecialFunctions {
    private static final double TIGHTEST = Math.ulp(1.0);
    private static final int ITERATIONS = 100_000;

    private TuningSpecialFunctions() {}

    static List<Pair> pairs(Data data) {
        double[] arguments = data.uniform(200, 0.1, 60);
        double[] signedShares = data.uniform(200, -0.999, 0.999);
        double[] shares = data.uniform(150, 0.01, 0.99);
        double[] shapes = data.uniform(3, 1.5, 12);
        double[] waits = data.uniform(150, 0.1, 25);
        double[] scores = data.normal(300, 100, 15);
        double chance = data.uniform(1, 0.2, 0.6)[0];
        return List.of(
                new Pair(
                        "special: Commons Numbers log gamma against Hipparchus",
                        () -> map(arguments, LogGamma::value),
                        () -> map(arguments, Gamma::logGamma)),
                new Pair(
                        "special: Commons Numbers inverse erf against Commons Math",
                        () -> map(signedShares, InverseErf::value),
                        () -> map(signedShares, Erf::erfInv)),
                new Pair(
                        "special: Commons Numbers regularized beta against Commons Math",
                        () -> map(shares, x -> RegularizedBeta.value(x, shapes[0], shapes[1], TIGHTEST, ITERATIONS)),
                        () -> map(shares, x -> Beta.regularizedBeta(x, shapes[0], shapes[1], TIGHTEST, ITERATIONS))),
                new Pair(
                        "special: Commons Numbers regularized gamma against Hipparchus",
                        () -> map(waits, x -> RegularizedGamma.P.value(shapes[2], x, TIGHTEST, ITERATIONS)),
                        () -> map(waits, x -> Gamma.regularizedGammaP(shapes[2], x, TIGHTEST, ITERATIONS))),
                new Pair(
                        "distributions: Commons Math normal density",
                        () -> map(scores, new NormalDistribution(null, 100, 15)::density),
                        () -> map(scores, x -> normalDensity(x, 100, 15))),
                new Pair(
                        "distributions: Hipparchus binomial probabilities",
                        () -> hipparchusBinomial(100, chance),
                        () -> binomial(100, chance)));
    }

    private static double normalDensity(double x, double mean, double deviation) {
        double z = (x - mean) / deviation;
        return Math.exp(-z * z / 2) / (deviation * Math.sqrt(2 * Math.PI));
    }

    private static double[] hipparchusBinomial(int trials, double chance) {
        BinomialDistribution distribution = new BinomialDistribution(trials, chance);
        double[] probabilities = new double[trials + 1];
        for (int k = 0; k <= trials; k++) {
            probabilities[k] = distribution.probability(k);
        }
        return probabilities;
    }

    private static double[] binomial(int trials, double chance) {
        double[] probabilities = new double[trials + 1];
        double ways = 1;
        for (int k = 0; k <= trials; k++) {
            probabilities[k] = ways * Math.pow(chance, k) * Math.pow(1 - chance, trials - k);
            ways = ways * (trials - k) / (k + 1);
        }
        return probabilities;
    }
}
