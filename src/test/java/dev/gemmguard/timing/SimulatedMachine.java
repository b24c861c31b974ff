package dev.gemmguard.timing;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.timing.internal.Race;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** A clock that only kernels advance, on a machine with drift, bursts and outliers. */
final class SimulatedMachine {
    private final Random random;
    private final double jitter;
    double now;

    SimulatedMachine(int seed, double jitter) {
        this.random = new Random(seed * 7919L);
        this.jitter = jitter;
        this.now = 100 * random.nextDouble();
    }

    Race race(Shape shape, double seconds) {
        return new Race(Handles.open(shape), Race.USUAL_BAND, seconds, () -> now);
    }

    Kernel kernel(double seconds) {
        return kernel(shape -> seconds, 1, 0);
    }

    /** A kernel whose first call at each shape costs a multiple, and whose whole calls add a transfer. */
    Kernel kernel(ToDoubleFunction<Shape> seconds, double firstCall, double transfer) {
        Set<Shape> seen = new HashSet<>();
        return Kernel.of(new Gemm() {
            @Override
            public Matrix multiply(Matrix a, Matrix b) {
                prepare(a, b).run();
                now += transfer;
                return a;
            }

            @Override
            public Prepared prepare(Matrix a, Matrix b) {
                Shape shape = Shape.of(a.rows(), b.columns(), a.columns());
                return new Prepared() {
                    @Override
                    public void run() {
                        time(1);
                    }

                    @Override
                    public double time(int calls) {
                        return spend(seconds.applyAsDouble(shape) * (calls + (seen.add(shape) ? firstCall - 1 : 0)));
                    }
                };
            }
        });
    }

    private double spend(double seconds) {
        double drift = 1 + 4 * jitter * Math.sin(now * 3) / (1 + 4 * jitter);
        double burst = jitter > 0 && now % 0.7 < 0.15 ? 3 : 1;
        double outlier = jitter > 0 && random.nextInt(20) == 0 ? 10 : 1;
        double spent = seconds * drift * burst * outlier * Math.exp(jitter * random.nextGaussian());
        now += spent;
        // The clock ticks in microseconds, so very short calls must be batched.
        return Math.floor(spent * 1e6) * 1e-6;
    }
}
