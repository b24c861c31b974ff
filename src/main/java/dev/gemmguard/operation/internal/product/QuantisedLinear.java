package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.GgmlBlocks;
import dev.gemmguard.tensor.internal.Lines;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/** A linear layer whose seeded operands arrive quantised. Each is named by its format, and {@code int8} alone has no scales. */
public record QuantisedLinear(Matmul of, Optional<String> x, Optional<String> weight) implements Lowering {
    private static final String INTEGERS = "int8";

    /** The longest stretch of k that one draw of a scale covers. */
    private static final int STRETCH = 32;

    public QuantisedLinear {
        for (String format : Stream.concat(x.stream(), weight.stream()).toList()) {
            if (!format.equals(INTEGERS)
                    && Scheme.parse(format).family() == Scheme.Family.GGML_K
                    && of.depth() % 256 != 0) {
                throw new GemmGuardException(format + " needs rows that are a multiple of 256 long");
            }
        }
    }

    /** An operand's format in its one spelling. */
    public static String format(String text) {
        return text.equals(INTEGERS) ? text : Scheme.parse(text).toString();
    }

    /** Equal scales hide most faults, so every kind but the first has others. */
    @Override
    public List<String> kinds() {
        return List.of("normal", "spread-scales", "outlier-channels", "tiny-activations", "zero-block", "positive");
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        return List.of(draw(kind, seed, true, wide), draw(kind, seed, false, wide));
    }

    private Dense draw(String kind, long seed, boolean isX, boolean wide) {
        Random random = SeededOperands.random(this, seed, isX ? 0 : 1);
        Dense drawn = SeededOperands.draw(
                kind.equals("positive") ? kind : "normal", isX ? sizesOfA() : sizesOfB(), isX, wide, random);
        int stretches = Parallel.ceilDiv(depth(), STRETCH);
        int[] ofStretches = random.ints((long) drawn.rows() * stretches, -2, 2).toArray();
        int[] ofTiles = random.ints((long) drawn.rows() * stretches, -4, 3).toArray();
        double size = isX
                ? kind.equals("tiny-activations") ? 0x1p-12 : 1
                : Math.scalb(1.0, -Math.getExponent(Math.sqrt(depth())));
        Dense source = Dense.generate(
                drawn.rows(),
                drawn.columns(),
                wide,
                (row, column) -> drawn.get(row, column)
                        * size
                        * switch (kind) {
                            case "spread-scales" ->
                                Math.scalb(
                                        1.0,
                                        ofStretches[row * stretches + column / STRETCH]
                                                + ofTiles[row / 128 * stretches + column / 128]
                                                - row % 3);
                            case "outlier-channels" -> isX && column % 97 == 5 ? 64 : !isX && row % 29 == 3 ? 8 : 1;
                            case "zero-block" ->
                                (row == 1 && depth() > 1)
                                                || (row < 128
                                                        && column
                                                                < (depth() > 256
                                                                        ? 256
                                                                        : depth() > STRETCH ? STRETCH : 0)
                                                        && (!isX || row == 0))
                                        ? 0
                                        : 1;
                            default -> 1;
                        });
        return (isX ? x : weight)
                .<Dense>map(format -> quantise(source, format, random))
                .orElse(source);
    }

    private Dense quantise(Dense source, String format, Random random) {
        if (format.equals(INTEGERS)) {
            return Lines.quantise(source, Scheme.plain(Code.INT8, 1, Scheme.ALL).with(ScaleRule.FULL_RANGE), toString())
                    .codes();
        }
        Scheme scheme = Scheme.parse(format);
        return scheme.family() == Scheme.Family.GGML_K
                ? GgmlBlocks.of(scheme).orElseThrow().random(source, random)
                : Lines.quantise(source, scheme, toString());
    }

    @Override
    public int parts() {
        return of.parts();
    }

    @Override
    public Dims shape() {
        return of.shape();
    }

    @Override
    public List<Integer> sizesOfA() {
        return of.sizesOfA();
    }

    @Override
    public List<Integer> sizesOfB() {
        return of.sizesOfB();
    }

    @Override
    public List<Integer> resultSizes() {
        return of.resultSizes();
    }

    @Override
    public List<Slot> inputs() {
        return of.inputs();
    }

    @Override
    public List<String> axes() {
        return of.axes();
    }

    @Override
    public int indexInA(int part, int row, int position) {
        return of.indexInA(part, row, position);
    }

    @Override
    public int indexInB(int part, int position, int column) {
        return of.indexInB(part, position, column);
    }

    @Override
    public boolean isProbeable() {
        return false;
    }

    @Override
    public String toString() {
        return of
                + x.map(format -> ",x=" + format).orElse("")
                + weight.map(format -> ",weight=" + format).orElse("");
    }
}
