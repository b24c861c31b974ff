package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Scheme;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.DoublePredicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A quantised operand. As a {@link Dense} it is its exact values, so whatever does not care for codes can use it. */
public final class Scaled extends Dense {
    private final Dense codes;
    private final Code code;
    private final Scaling scaling;
    private final Scheme.Family family;
    private final byte @Nullable [] blocks;
    private final Map<Input, Boolean> arrivesIn = new ConcurrentHashMap<>();

    public Scaled(Dense codes, Code code, Scaling scaling, Scheme.Family family) {
        this(codes, code, scaling, family, null);
    }

    /** The blocks are the bytes that it was read from, where the codes and scales cannot give them back. */
    public Scaled(Dense codes, Code code, Scaling scaling, Scheme.Family family, byte @Nullable [] blocks) {
        super(dequantise(codes, scaling));
        this.codes = codes;
        this.code = code;
        this.scaling = scaling;
        this.family = family;
        this.blocks = blocks;
    }

    /** Codes that came as plain numbers, in the narrowest format that holds them all. */
    public static Scaled ofNumbers(Dense codes, Scaling scaling, String label) {
        return new Scaled(
                codes.stored(false),
                Stream.of(Code.values())
                        .filter(code -> code.width() != 6
                                && codes.find(value -> Double.isFinite(value) && !code.holds(value)) < 0)
                        .findFirst()
                        .orElseThrow(
                                () -> new GemmGuardException(
                                        label
                                                + ": scales go with codes, but these numbers are no FP8, FP4 or 8-bit integers."
                                                + " For a kernel that quantises them itself, give no scales, and declare that, as in +in=e4m3/tensor")),
                scaling,
                Scheme.Family.PLAIN);
    }

    /** The heap for one element: its code, and its value. */
    public static final int BYTES_PER_ELEMENT = 12;

    private static Dense dequantise(Dense codes, Scaling scaling) {
        Generator value = (row, column) -> {
            int block = scaling.blockOf(row, column);
            return codes.at(row * codes.columns() + column) * scaling.multiplier(block) - scaling.offset(block);
        };
        Dense exact = generate(codes.rows(), codes.columns(), true, value);
        return exact.stored(exact.find(each -> (float) each != each && !Double.isNaN(each)) >= 0);
    }

    public Dense codes() {
        return codes;
    }

    public Code code() {
        return code;
    }

    public Scaling scaling() {
        return scaling;
    }

    public Scheme.Family family() {
        return family;
    }

    Optional<byte[]> blocks() {
        return Optional.ofNullable(blocks);
    }

    public int blockOf(int index) {
        return scaling.blockOf(index / columns(), index % columns());
    }

    /** A code less its zero point: what a tensor core would multiply. */
    public double centred(int index) {
        return codes.at(index) - scaling.zero(blockOf(index));
    }

    /** Whether a mode's input is only the name of what these codes already are, so that it loses nothing. */
    public boolean arrivesIn(Input input) {
        return arrivesIn.computeIfAbsent(
                input,
                unused -> input.scheme()
                        .map(scheme -> scheme.code().unsigned() == code.unsigned() || allCodes(scheme.code()::holds))
                        .orElseGet(() -> input.format().width() == 8
                                && allCodes(value -> input.format().round(value) == value)));
    }

    private boolean allCodes(DoublePredicate test) {
        return IntStream.range(0, size())
                .mapToDouble(this::centred)
                .filter(Double::isFinite)
                .allMatch(test);
    }

    /** A kernel is handed the codes, so there is nothing to round. */
    @Override
    public Dense stored(boolean asWide) {
        return this;
    }

    /** The format, as far as the tensor shows it. */
    public Scheme scheme() {
        Code signed = code == Code.UINT4 ? Code.INT4 : code == Code.UINT8 ? Code.INT8 : code;
        Size grid = Size.of(scaling.scales());
        return Scheme.NAMED.stream()
                .filter(named -> named.family() == family && named.code() == code)
                .findFirst()
                .orElseGet(() -> Scheme.plain(
                        signed,
                        grid.elements() == 1 ? Scheme.ALL : scaling.block().rows(),
                        grid.columns() == 1
                                        && (grid.rows() == 1 || scaling.block().rows() == 1)
                                ? Scheme.ALL
                                : scaling.block().columns()));
    }

    @Override
    public Dense transposed() {
        return !scaling.groups().isEmpty()
                ? super.transposed()
                : rearranged(
                        new Size(scaling.block().columns(), scaling.block().rows()),
                        Dense::transposed,
                        Dense::transposed);
    }

    /** Some rows or some columns, in ascending order, with their scales. */
    public Dense select(boolean ofRows, int[] chosen) {
        if (!scaling.groups().isEmpty()) {
            return ofRows ? selectRows(chosen) : selectColumns(chosen);
        }
        Size block = scaling.block();
        return ofRows
                ? rearranged(
                        new Size(1, block.columns()),
                        all -> all.selectRows(chosen),
                        grid -> generate(
                                chosen.length,
                                grid.columns(),
                                true,
                                (row, column) -> grid.get(chosen[row] / block.rows(), column)))
                : rearranged(
                        new Size(block.rows(), 1),
                        all -> all.selectColumns(chosen),
                        grid -> generate(
                                grid.rows(),
                                chosen.length,
                                true,
                                (row, column) -> grid.get(row, chosen[column] / block.columns())));
    }

    private Scaled rearranged(Size block, UnaryOperator<Dense> ofCodes, UnaryOperator<Dense> ofGrid) {
        return new Scaled(
                ofCodes.apply(codes),
                code,
                new Scaling(
                        block,
                        ofGrid.apply(scaling.scales()),
                        scaling.offsets().map(ofGrid),
                        scaling.tensorScale(),
                        List.of()),
                family);
    }
}
