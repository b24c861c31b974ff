package dev.gemmguard.contract.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.kernel.Blas;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;

/** Runs a scenario on normal values more than once, and compares the bits. */
final class BitsCheck {
    private static final int CALLERS = 4;
    private static final int REPEATS = 5;

    private final Blas<BlasGemm.Part> kernel;
    private final Scenario scenario;

    private BitsCheck(Blas<BlasGemm.Part> kernel, Scenario scenario) {
        this.kernel = kernel;
        this.scenario = scenario;
    }

    static Optional<String> violation(Blas<BlasGemm.Part> kernel, Scenario scenario)
            throws InterruptedException, ExecutionException {
        BitsCheck check = new BitsCheck(kernel, scenario);
        return switch (scenario.data()) {
            case CONCURRENT -> check.concurrently();
            case REBATCHED -> check.rebatched();
            default -> check.repeated(0, check.compute(0, 0, scenario.m()), "a repeated call");
        };
    }

    /** The given rows of the product of the operands with this seed. */
    private Dense compute(int seed, int firstRow, int rows) {
        Workload workload = Workload.of(Values.NORMAL, Shape.of(scenario.m(), scenario.n(), scenario.k()), seed);
        Matrix a = workload.a(PrecisionMode.FP64);
        Arrangement arrangement = new Arrangement(
                scenario.withSizes(rows, scenario.n(), scenario.k()),
                kernel.rowMajor(),
                (row, column) -> a.get(firstRow + row, column),
                workload.b(PrecisionMode.FP64)::get,
                (row, column) -> 0);
        kernel.kernel().accept(arrangement.call);
        return arrangement.result();
    }

    private Optional<String> repeated(int seed, Dense alone, String how) {
        return IntStream.range(0, REPEATS)
                .mapToObj(unused -> difference(alone, compute(seed, 0, scenario.m()), 0, how))
                .flatMap(Optional::stream)
                .findFirst();
    }

    /** Each caller has operands of its own, so that a shared buffer shows. */
    private Optional<String> concurrently() throws InterruptedException, ExecutionException {
        List<Dense> alone = IntStream.range(0, CALLERS)
                .mapToObj(seed -> compute(seed, 0, scenario.m()))
                .toList();
        CyclicBarrier together = new CyclicBarrier(CALLERS);
        List<FutureTask<Optional<String>>> callers = IntStream.range(0, CALLERS)
                .mapToObj(seed -> Examiner.start(() -> {
                    together.await();
                    return repeated(seed, alone.get(seed), "a concurrent call");
                }))
                .toList();
        Optional<String> first = Optional.empty();
        for (FutureTask<Optional<String>> caller : callers) {
            Optional<String> found = caller.get();
            first = first.or(() -> found);
        }
        return first;
    }

    private Optional<String> rebatched() {
        Dense whole = compute(0, 0, scenario.m());
        return IntStream.of(1, 2, 3, 8, 17, 64)
                .filter(rows -> rows < scenario.m())
                .boxed()
                .flatMap(rows -> IntStream.of(0, scenario.m() - rows)
                        .mapToObj(first -> difference(
                                whole, compute(0, first, rows), first, "a batch of " + Text.count(rows, "row"))))
                .flatMap(Optional::stream)
                .findFirst();
    }

    private static Optional<String> difference(Dense expected, Dense got, int firstRow, String how) {
        int start = firstRow * expected.columns();
        return IntStream.range(0, got.size())
                .filter(index -> Double.compare(got.at(index), expected.at(start + index)) != 0)
                .boxed()
                .findFirst()
                .map(index -> "C[" + (firstRow + index / got.columns()) + ", " + index % got.columns() + "] was "
                        + Text.digits(expected.at(start + index), 17) + ", but " + how + " gave "
                        + Text.digits(got.at(index), 17));
    }
}
