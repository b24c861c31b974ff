package dev.gemmguard.tensor;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.MatrixFile;
import dev.gemmguard.tensor.internal.io.Npy;
import dev.gemmguard.tensor.internal.io.Stored;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/** An immutable array of any rank in row-major order, as float32 or float64. Complex numbers add a last dimension of 2. */
public final class Tensor extends Handle<Shaped> {
    private Tensor(List<Integer> sizes, Dense values) {
        super(Shaped.of(sizes, values));
    }

    /** A float32 tensor with a copy of the values. */
    public static Tensor of(float[] values, int... sizes) {
        return new Tensor(IntStream.of(sizes).boxed().toList(), Dense.wrap(1, values.length, values.clone()));
    }

    /** A float64 tensor with a copy of the values. */
    public static Tensor of(double[] values, int... sizes) {
        return new Tensor(IntStream.of(sizes).boxed().toList(), Dense.wrap(1, values.length, values.clone()));
    }

    /** Reads any file that the command line does. */
    public static Tensor read(Path file) {
        return of(MatrixFile.open(file, null).load());
    }

    /** Reads the named array of an archive, or an {@code .npy} file as the named type. */
    public static Tensor read(Path file, String name) {
        return of(MatrixFile.open(file, name).load());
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

    /** A copy of the values. */
    public double[] toDoubles() {
        return Handles.open(this).values().toDoubles();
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
