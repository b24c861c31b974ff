package dev.gemmguard.matrix;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.hasItem;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.Status;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OperationTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "conv:2x4x7x6:6x3x2,stride=2x1,padding=1x2,dilation=1x2,groups=2",
                "conv:2x4x7x6:6x3x2,stride=2x1,padding=1x2,dilation=1x2,groups=2,nhwc",
                "conv:1x3x5x5:3x5x5,groups=3"
            })
    void a_lowered_convolution_equals_the_definition(String text) {
        Conv2d conv = (Conv2d) Operation.parse(text);
        assertEquals(text, conv.toString());
        Workload workload = Workload.of(Values.NORMAL, conv);
        assertEquals(
                Status.PASSED,
                Checks.check(conv.ofFloats((x, w, y) -> direct(conv, x, w, y)), FP32, workload)
                        .status());
        assertThat(
                Checks.check(conv.loweredOnto(Kernels.emulated(TF32)), FP32, workload)
                        .findings(),
                hasItem(startsWith("declared fp32, ran tf32")));
    }

    private static int index(Conv2d conv, long[] sizes, long outer, long channel, long row, long column) {
        return (int)
                (conv.isChannelsLast()
                        ? ((outer * sizes[1] + row) * sizes[2] + column) * sizes[3] + channel
                        : ((outer * sizes[1] + channel) * sizes[2] + row) * sizes[3] + column);
    }

    private static long[] channelsFirst(Conv2d conv, long[] sizes) {
        return conv.isChannelsLast() ? new long[] {sizes[0], sizes[3], sizes[1], sizes[2]} : sizes;
    }

    private static void direct(Conv2d conv, float[] x, float[] w, float[] y) {
        long[] in = channelsFirst(conv, conv.inputSizes());
        long[] filter = channelsFirst(conv, conv.weightSizes());
        long[] out = channelsFirst(conv, conv.outputSizes());
        for (long at = 0; at < y.length; at++) {
            long[] place = {
                at / (out[1] * out[2] * out[3]), at / (out[2] * out[3]) % out[1], at / out[3] % out[2], at % out[3]
            };
            float sum = 0;
            for (long tap = 0; tap < filter[1] * filter[2] * filter[3]; tap++) {
                long[] of = {tap / (filter[2] * filter[3]), tap / filter[3] % filter[2], tap % filter[3]};
                long row = place[2] * conv.stride()[0] - conv.padding()[0] + of[1] * conv.dilation()[0];
                long column = place[3] * conv.stride()[1] - conv.padding()[1] + of[2] * conv.dilation()[1];
                long channel = place[1] / (out[1] / conv.groups()) * filter[1] + of[0];
                if (row >= 0 && row < in[2] && column >= 0 && column < in[3]) {
                    sum += x[index(conv, conv.inputSizes(), place[0], channel, row, column)]
                            * w[index(conv, conv.weightSizes(), place[1], of[0], of[1], of[2])];
                }
            }
            y[index(conv, conv.outputSizes(), place[0], place[1], place[2], place[3])] = sum;
        }
    }

    @Test
    void a_fault_in_a_batch_names_its_entry() {
        Batch batch = Batch.of(4, Shape.of(5, 6, 7));
        Gemm wrong =
                Kernels.changed(batch.loweredOnto(Kernels.fp32()), (i, j, p) -> i == 11 && j == 2, value -> value + 1);
        assertThat(
                Checks.check(wrong, FP32, Workload.of(Values.NORMAL, batch)).findings(),
                hasItem(containsString("batch entry 2, row 1, column 2")));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "64x64|is not of the form MxNxK",
                "0x1x1|at least 1",
                "99999x99999x1|past the limit",
                "conv:1x3x2x2:4x3x3|larger than the padded image",
                "conv:1x3x8x8:4x3x3,groups=2|multiples of its groups",
                "conv:1x3x8x8:4x3x3,pad=1|did you mean 'padding'",
                "batch:0x1x1x1|at least one product"
            })
    void a_bad_shape_says_what_is_wrong(String text, String message) {
        assertThat(Checks.error(() -> Operation.parse(text)), containsString(message));
    }

    @Test
    void each_kind_of_values_has_its_character() {
        Function<Values, DoubleStream> draw = values ->
                Arrays.stream(Workload.of(values, Shape.of(64, 4, 64)).a(FP32).toDoubles());
        assertEquals(0.5, draw.apply(Values.RELU).filter(value -> value == 0).count() / 4096.0, 0.03);
        assertTrue(draw.apply(Values.POSITIVE).allMatch(value -> value > 0 && value <= 1));
        assertEquals(
                20,
                draw.apply(Values.WIDE_RANGE)
                        .mapToInt(Math::getExponent)
                        .distinct()
                        .count());
        Workload cancelling = Workload.of(Values.CANCELLING, Shape.of(8, 8, 64));
        assertTrue(Arrays.stream(Kernels.fp32()
                        .multiply(cancelling.a(FP32), cancelling.b(FP32))
                        .toDoubles())
                .allMatch(value -> Math.abs(value) < 0.05));
        assertNotEquals(
                cancelling.a(FP32),
                Workload.of(Values.CANCELLING, Shape.of(8, 8, 64), 1).a(FP32));
    }
}
