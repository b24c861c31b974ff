package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.internal.Parallel;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A way of sharing a sum out: runs of positions go to the lanes in turn, and the lanes' sums are then added in order. */
public record Order(int run, int lanes) {
    public static final Order CHAIN = new Order(Integer.MAX_VALUE, 1);

    /** SIMD lanes with unrolling, a GPU's threads, and tiles of k that warps take turns at. */
    static final List<Order> INTERLEAVED = Stream.concat(
                    IntStream.of(2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
                            .mapToObj(lanes -> new Order(1, lanes)),
                    IntStream.of(2, 4, 8, 16, 32, 64, 128)
                            .boxed()
                            .flatMap(run -> Stream.of(new Order(run, 2), new Order(run, 8))))
            .toList();

    /** Where signs alternate, a lane may collect one sign, and its partial sums dwarf the result. */
    public static Order worstFor(double[] terms) {
        return INTERLEAVED.stream()
                .map(order -> Map.entry(order, order.energy(terms)))
                .max(Map.Entry.comparingByValue())
                .orElseThrow()
                .getKey();
    }

    static Order blocks(int k, int length) {
        return new Order(length, Parallel.ceilDiv(k, length));
    }

    static Order split(int k, int count) {
        return blocks(k, Parallel.ceilDiv(k, count));
    }

    /** The values that one lane gets. */
    double[] lane(double[] values, int lane) {
        if (lanes == 1) {
            return values;
        }
        double[] own = new double[Math.min(values.length, (values.length / lanes / run + 1) * run)];
        int count = 0;
        for (long from = (long) lane * run; from < values.length; from += (long) run * lanes) {
            for (int p = (int) from; p < Math.min(values.length, from + run); p++) {
                own[count++] = values[p];
            }
        }
        return Arrays.copyOf(own, count);
    }

    /** The sum of the squares of all partial sums, which the variance of this order's error goes by. */
    public double energy(double[] terms) {
        double[] sums = new double[lanes];
        double energy = 0;
        for (int p = 0, lane = 0, left = run; p < terms.length; p++) {
            sums[lane] += terms[p];
            energy += sums[lane] * sums[lane];
            if (--left == 0) {
                left = run;
                lane = lane + 1 == lanes ? 0 : lane + 1;
            }
        }
        double total = 0;
        for (int lane = 0; lane < Math.min(lanes, Parallel.ceilDiv(terms.length, run)); lane++) {
            total += sums[lane];
            energy += total * total;
        }
        return energy;
    }
}
