package dev.gemmguard.interop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.testing.Checks;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.ojalgo.matrix.store.R032Store;

/** ojAlgo's solvers on float32 stores. */
class FactorisationsInteropTest {
    private static R032Store store(float[] values, int rows, FloatFormat format) {
        R032Store store = R032Store.FACTORY.make(rows, values.length / rows);
        int columns = values.length / rows;
        IntStream.range(0, values.length)
                .forEach(at -> store.set(at / columns, at % columns, format.round(values[at])));
        return store;
    }

    private static void copy(org.ojalgo.structure.Access2D<?> from, float[] to) {
        int columns = from.getColDim();
        IntStream.range(0, to.length).forEach(at -> to[at] = from.floatValue(at / columns, at % columns));
    }

    private static void ojalgo(String method, int rows, FloatFormat format, List<float[]> arrays) {
        R032Store a = store(arrays.get(0), rows, format);
        if (method.equals("qr")) {
            var qr = org.ojalgo.matrix.decomposition.QR.R064.make(a);
            qr.decompose(a);
            copy(qr.getQ(), arrays.get(1));
            copy(qr.getR(), arrays.get(2));
        } else if (method.equals("cholesky")) {
            var cholesky = org.ojalgo.matrix.decomposition.Cholesky.R064.make(a);
            cholesky.decompose(a);
            copy(cholesky.getL(), arrays.get(1));
        } else {
            org.ojalgo.matrix.MatrixR032 matrix = org.ojalgo.matrix.MatrixR032.FACTORY.copy(a);
            copy(
                    method.equals("solve")
                            ? matrix.solve(store(arrays.get(1), rows, FloatFormat.FP32))
                            : matrix.invert(),
                    arrays.get(arrays.size() - 1));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"solve", "solve,positive-definite", "inverse", "cholesky", "qr"})
    void ojalgo_passes_and_fails_on_tf32_operands(String layer) {
        for (Case standard : LayerParser.standardCases(layer)) {
            LayerInputs inputs = Handles.wrap(LayerInputs.class, standard);
            Function<FloatFormat, Entry> check = format -> Checks.run(
                            inputs,
                            "fp32",
                            LayerKernel.ofArrays(arrays -> ojalgo(
                                    layer.split(",", -1)[0], inputs.layer().inputSizes(0)[0], format, arrays)))
                    .get(0);
            Entry honest = check.apply(FloatFormat.FP32);
            assertEquals(Status.PASSED, honest.status(), honest::toString);
            assertEquals(Status.FAILED, check.apply(FloatFormat.TF32).status(), standard.name());
        }
    }
}
