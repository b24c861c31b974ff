package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;

/** The row-major BLAS interface over a plain product. As in cuBLAS, the chain starts at zero, and alpha and beta come after. */
public record ScaledProduct(BinaryOperator<Dense> multiply, FloatFormat output) implements Consumer<BlasCall> {
    @Override
    public void accept(BlasCall call) {
        boolean skipsProduct = call.alpha() == 0 || call.k() == 0 || call.m() == 0 || call.n() == 0;
        Dense product = skipsProduct
                ? Dense.wrap(call.m(), call.n(), new float[call.m() * call.n()])
                : multiply.apply(call.a().toMatrix(call.m(), call.k()), call.b().toMatrix(call.k(), call.n()));
        double[] c = call.c().values();
        for (int row = 0; row < call.m(); row++) {
            for (int column = 0; column < call.n(); column++) {
                int index = call.c().index(row, column, true);
                c[index] = output.round(
                        call.alpha() * product.get(row, column) + (call.beta() == 0 ? 0 : call.beta() * c[index]));
            }
        }
    }
}
