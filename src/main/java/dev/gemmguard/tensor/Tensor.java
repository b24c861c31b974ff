package dev.gemmguard.tensor;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Packing;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** An immutable array of any rank in row-major order, as float32 or float64. Complex numbers add a last dimension of 2. */
public final class Tensor extends Handle<Shaped> {
    private Tensor(List<Integer> sizes, Dense values) {
        this(values.size() == 0 && sizes.contains(0) ? new Shaped(sizes, values) : Shaped.of(sizes, values));
    }

    private Tensor(Shaped values) {
        super(values);
    }

    /** A float32 tensor with a copy of the values. */
    public static Tensor of(float[] values, int... sizes) {
        return new Tensor(IntStream.of(sizes).boxed().toList(), Dense.wrap(1, values.length, values.clone()));
    }

    /** A float64 tensor with a copy of the values. */
    public static Tensor of(double[] values, int... sizes) {
        return new Tensor(IntStream.of(sizes).boxed().toList(), Dense.wrap(1, values.length, values.clone()));
    }

    /** Whole numbers, such as token ids, which are exact up to 2^53. */
    public static Tensor of(long[] values, int... sizes) {
        return of(LongStream.of(values).asDoubleStream().toArray(), sizes);
    }

    /** Reads any file that the command line does. */
    public static Tensor read(Path file) {
        return of(TensorFiles.open(file, null).load());
    }

    /** Reads the named array of an archive, the named layer of a checkpoint with its scales, or an {@code .npy} file as the named type. */
    public static Tensor read(Path file, String name) {
        return of(TensorFiles.open(file, name).load());
    }

    private static Tensor of(Stored stored) {
        return new Tensor(stored.shaped().sizes(), stored.values());
    }

    public int[] sizes() {
        return Handles.open(this).sizes().stream().mapToInt(size -> size).toArray();
    }

    /** A copy of the values, rounded to float32. */
    public float[] toFloats() {
        return Handles.open(this).values().toFloats();
    }

    /** A copy of the values, as whole numbers. */
    public long[] toLongs() {
        return DoubleStream.of(toDoubles()).mapToLong(Math::round).toArray();
    }

    /** A copy of the values. */
    public double[] toDoubles() {
        return Handles.open(this).values().toDoubles();
    }

    /**
     * This tensor in a quantised format, with blocks along its last dimension. A kernel that is given it is judged against
     * the exact product of the dequantised values, which {@link #toDoubles} returns.
     *
     * <pre>{@code
     * weight.quantise("q4_0");
     * weight.quantise("e4m3/128x128");
     * weight.quantise("mxfp4/rceil");
     * }</pre>
     */
    public Tensor quantise(String format) {
        return new Tensor(
                Handles.open(this).sizes(),
                Lines.quantise(Handles.open(this).values(), Scheme.parse(format), "the tensor of " + this));
    }

    /** These values as codes, with a multiplier for each block of so many rows and columns. The last blocks may be partial. */
    public Tensor withScales(Tensor scales, int blockRows, int blockColumns) {
        Dense codes = Handles.open(this).values();
        if (blockRows < 1 || blockColumns < 1) {
            throw new GemmGuardException("a block needs at least one row and one column");
        }
        Size block = new Size(blockRows, blockColumns);
        Size grid = Scaling.gridOf(Size.of(codes), block);
        Dense given = Handles.open(scales).values();
        Dense multipliers = Size.of(given).equals(grid)
                ? given
                : Handles.open(scales).as(List.of(grid.rows(), grid.columns()), "the scales for blocks of " + block);
        return new Tensor(
                Handles.open(this).sizes(),
                Scaled.ofNumbers(codes, Scaling.of(block, multipliers), "the tensor of " + this));
    }

    private Scaled scaled() {
        if (Handles.open(this).values() instanceof Scaled scaled) {
            return scaled;
        }
        throw new GemmGuardException("the tensor of " + this
                + " is not quantised; name a format in the layer, as in weight=q4_0, or call quantise");
    }

    /**
     * A quantised tensor's bytes. Those of llama.cpp's formats are its blocks, scales included. The others' are the codes,
     * row after row: one to a byte, or two of four bits with the even one low.
     */
    public byte[] packed() {
        return Packing.usual(scaled());
    }

    /** A quantised tensor's scales, with one row for each row of blocks. */
    public Tensor scales() {
        return matrix(scaled().scaling().scales());
    }

    /** What is taken off each block's codes before they are scaled; zeros for a symmetric format. */
    public Tensor zeroPoints() {
        return matrix(scaled().scaling().zeros());
    }

    /** The multiplier for the whole of an NVFP4 tensor; 1 for the other formats. */
    public float tensorScale() {
        return (float) scaled().scaling().tensorScale();
    }

    private static Tensor matrix(Dense values) {
        return new Tensor(List.of(values.rows(), values.columns()), values);
    }

    /** Writes this tensor as a {@code .npy} file. */
    public void write(Path file) {
        Npy.write(file, Handles.open(this).values(), Handles.open(this).sizes());
    }

    @Override
    public String toString() {
        return Sizes.spell(Handles.open(this).sizes());
    }
}
