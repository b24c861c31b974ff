package dev.gemmguard.benchmark;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.testing.Checks;

/** Times the standard cases of one norm, as a first test meets them: in a JVM that has just started. */
public final class StandardCases {
    private StandardCases() {}

    public static void main(String[] arguments) {
        long start = System.nanoTime();
        LayerKernel norm = LayerKernel.ofFloats((x, weight, y) -> {
            for (int row = 0; row < x.length; row += weight.length) {
                float squares = 0;
                for (int at = 0; at < weight.length; at++) {
                    squares += x[row + at] * x[row + at];
                }
                for (int at = 0; at < weight.length; at++) {
                    y[row + at] = x[row + at] / (float) Math.sqrt(squares / weight.length + 1e-5f) * weight[at];
                }
            }
        });
        long passed = LayerParser.standardCases("rms-norm").stream()
                .filter(each -> Checks.run(Handles.wrap(LayerInputs.class, each), "fp32", norm)
                                .get(0)
                                .status()
                        == Status.PASSED)
                .count();
        System.out.println(passed + " standard cases of an RMS norm passed in "
                + Text.seconds((System.nanoTime() - start) * 1e-9));
    }
}
