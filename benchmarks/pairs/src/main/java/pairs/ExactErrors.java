package pairs;

import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** For the held-out pairs that fail: each side's largest error against arithmetic of 60 digits, without GemmGuard. */
final class ExactErrors {
    private static final MathContext DIGITS = new MathContext(60);

    /** By a part of the pair's name. Each takes what the plain side captured. */
    private static final Map<String, Function<List<Object>, List<BigDecimal>>> EXACT = Map.of(
            "factor Q", inputs -> basis((double[][]) inputs.get(0)),
            "Legendre",
                    inputs -> exact(inputs.get(0)).stream()
                            .map(ExactErrors::legendre)
                            .toList(),
            "ANOVA", inputs -> List.of(varianceRatio((double[][]) inputs.get(0))),
            "divided differences",
                    inputs -> exact(inputs.get(0)).stream()
                            .map(x -> lagrange(exact(inputs.get(1)), exact(inputs.get(2)), x))
                            .toList());

    private ExactErrors() {}

    static String describe(Pair pair) throws Exception {
        List<Object> inputs = new ArrayList<>();
        for (Field field : pair.plain().getClass().getDeclaredFields()) {
            field.setAccessible(true);
            inputs.add(field.get(pair.plain()));
        }
        for (String part : EXACT.keySet()) {
            if (pair.name().contains(part)) {
                List<BigDecimal> right = EXACT.get(part).apply(inputs);
                double ofKernel = largestError(pair.kernel().call(), right);
                double ofPlain = largestError(pair.plain().call(), right);
                return "the kernel errs by %.2g, which is %.1f times the plain side's error"
                        .formatted(ofKernel, ofKernel / ofPlain);
            }
        }
        return "it has no exact version";
    }

    private static double largestError(Object result, List<BigDecimal> right) {
        List<BigDecimal> got = exact(result);
        return IntStream.range(0, right.size())
                .mapToDouble(at -> got.get(at).subtract(right.get(at)).abs().doubleValue())
                .reduce(0, Math::max);
    }

    private static List<BigDecimal> exact(Object values) {
        return Scoreboard.numbers(values)
                .map(value -> new BigDecimal(value.doubleValue()))
                .toList();
    }

    private static BigDecimal sum(Stream<BigDecimal> terms) {
        return terms.reduce(BigDecimal.ZERO, BigDecimal::add);
    }

    private static BigDecimal over(BigDecimal value, int count) {
        return value.divide(BigDecimal.valueOf(count), DIGITS);
    }

    private static BigDecimal dot(List<BigDecimal> a, List<BigDecimal> b) {
        return sum(IntStream.range(0, a.size()).mapToObj(at -> a.get(at).multiply(b.get(at), DIGITS)));
    }

    /** Row by row, as the pair has it. */
    private static List<BigDecimal> basis(double[][] matrix) {
        List<List<BigDecimal>> basis = new ArrayList<>();
        for (int k = 0; k < matrix[0].length; k++) {
            int own = k;
            List<BigDecimal> column = new ArrayList<>(
                    exact(Arrays.stream(matrix).mapToDouble(row -> row[own]).toArray()));
            for (List<BigDecimal> earlier : basis) {
                BigDecimal overlap = dot(earlier, column);
                for (int at = 0; at < column.size(); at++) {
                    column.set(at, column.get(at).subtract(overlap.multiply(earlier.get(at)), DIGITS));
                }
            }
            BigDecimal norm = dot(column, column).sqrt(DIGITS);
            basis.add(column.stream().map(value -> value.divide(norm, DIGITS)).toList());
        }
        return basis.stream().flatMap(List::stream).toList();
    }

    private static BigDecimal legendre(BigDecimal x) {
        BigDecimal value = BigDecimal.ZERO;
        for (int coefficient : new int[] {6435, -12012, 6930, -1260, 35}) {
            value = value.multiply(x.pow(2)).add(BigDecimal.valueOf(coefficient));
        }
        return over(value, 128);
    }

    private static BigDecimal squaresAboutMean(List<BigDecimal> values) {
        return dot(values, values).subtract(over(sum(values.stream()).pow(2), values.size()));
    }

    private static BigDecimal varianceRatio(double[][] groups) {
        List<BigDecimal> all = exact(groups);
        BigDecimal within = sum(Arrays.stream(groups).map(group -> squaresAboutMean(exact(group))));
        return over(squaresAboutMean(all).subtract(within), groups.length - 1)
                .divide(over(within, all.size() - groups.length), DIGITS);
    }

    private static BigDecimal lagrange(List<BigDecimal> nodes, List<BigDecimal> values, BigDecimal x) {
        return sum(IntStream.range(0, nodes.size())
                .mapToObj(own -> nodes.stream()
                        .filter(node -> !node.equals(nodes.get(own)))
                        .map(node -> x.subtract(node).divide(nodes.get(own).subtract(node), DIGITS))
                        .reduce(values.get(own), BigDecimal::multiply)));
    }
}
