package dev.gemmguard.emulation.internal;

import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Scheme;
import java.util.stream.Stream;

/** The maker's published peak for one card of an architecture, in dense TFLOP/s; 0 where it has no such unit. */
public record Peaks(
        String product, double fp64, double fp32, double tf32, double half, double fp8, double int8, double fp4) {
    public static Peaks of(Card card) {
        return switch (card) {
            case V100 -> new Peaks("V100 SXM2", 7.8, 15.7, 0, 125, 0, 0, 0);
            case A100 -> new Peaks("A100", 19.5, 19.5, 156, 312, 0, 624, 0);
            case ADA -> new Peaks("L40S", 1.4, 91.6, 183, 362, 733, 733, 0);
            case H100 -> new Peaks("H100 SXM", 67, 67, 494.5, 989, 1979, 1979, 0);
            case B200, B200_NATIVE -> new Peaks("B200", 37, 75, 1125, 2250, 4500, 4500, 9000);
            case MI200 -> new Peaks("MI250X", 95.7, 95.7, 0, 383, 0, 383, 0);
            case MI300X -> new Peaks("MI300X", 163.4, 163.4, 653.7, 1307.4, 2614.9, 2614.9, 0);
        };
    }

    /** Over float32; 0 where the card cannot run the mode. Block scales that a card has no unit for are applied first, in 16 bits. */
    public double speedup(Recipe mode) {
        boolean scalesBlocks = Stream.of(mode.a(), mode.b())
                .flatMap(input -> input.scheme().stream())
                .anyMatch(scheme -> scheme.family() == Scheme.Family.MX || scheme.family() == Scheme.Family.NVFP4);
        boolean isFp4 = Stream.of(mode.a(), mode.b())
                .allMatch(input -> input.scheme()
                        .filter(scheme -> scheme.code() == Code.E2M1)
                        .isPresent());
        int width = Math.max(mode.a().format().width(), mode.b().format().width());
        double peak = mode.isInteger()
                ? int8
                : !mode.usesTensorCores()
                        ? mode.isWide() ? fp64 : fp32
                        : width == 32 ? tf32 : width == 16 || (scalesBlocks && fp4 == 0) ? half : isFp4 ? fp4 : fp8;
        return peak / mode.products() / fp32;
    }
}
