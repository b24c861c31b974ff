package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import java.util.ArrayList;
import java.util.List;

/** An operation over named tensors, as the engine sees it. Its {@code toString} names it in goldens and reports. */
public interface Computation {
    /** One input. */
    record Slot(String name, List<Integer> sizes) {}

    List<Slot> inputs();

    List<Integer> resultSizes();

    /** What each dimension of the result counts, such as rows, heads or tokens. */
    List<String> axes();

    /** A kernel's values of its one result, with zeros where the operation says that they mean nothing. */
    default Dense judgedPart(Dense result, List<Dense> inputs) {
        return result;
    }

    /** The result as so many matrices of one size: the entries of a batch, the groups of a convolution, the heads. */
    default int parts() {
        return 1;
    }

    default Size partSize() {
        return Size.of(resultSizes());
    }

    /** Where an element of a part lies in the result. */
    default int indexInC(int part, int row, int column) {
        return (part * partSize().rows() + row) * partSize().columns() + column;
    }

    default String partName(int part) {
        List<Integer> sizes = resultSizes();
        List<String> words = new ArrayList<>();
        for (int axis = 0, rest = part, below = parts(); below > 1; axis++) {
            below /= sizes.get(axis);
            words.add(axes().get(axis) + " " + rest / below);
            rest %= below;
        }
        return String.join(", ", words);
    }

    /** Whether the result is its parts' rows, one after another. */
    default boolean isInRowOrder() {
        return true;
    }

    /** Whether a golden samples the rows of all parts together, and not part by part. */
    default boolean isSampledAsOneMatrix() {
        return false;
    }

    /** Each result as an operation of its own. Where there are several, this one's result is all of them, one after another. */
    default List<Computation> results() {
        return List.of(this);
    }

    /** What tells this result from its operation's others; empty for an only one. */
    default String resultName() {
        return "";
    }

    /** Whether its inputs end with its own results as the kernel gave them, so that each is judged against those before it. */
    default boolean readsResults() {
        return false;
    }

    /** The condition number of its matrix; NaN where it has none. */
    default double condition() {
        return Double.NaN;
    }

    /** The format of the seeded inputs that a kernel of the mode gets. */
    default FloatFormat seededIn(Recipe mode) {
        return mode.storage();
    }

    /** Seeded inputs in a format that {@link #seededIn} gave. */
    default List<Dense> draw(String kind, long seed, FloatFormat format) {
        return draw(kind, seed, format == FloatFormat.FP64).stream()
                .map(drawn -> SeededOperands.storedIn(format, drawn))
                .toList();
    }

    /** The length of the longest sum: the k that profiles and charts go by. */
    int depth();

    double multiplyAdds();

    /** The values that a check holds at once. */
    long elements();

    /** The kinds of seeded data that the standard cases have. */
    default List<String> kinds() {
        return SeededOperands.KINDS;
    }

    /** Whether its standard cases include {@link Edges}, and their failures are shrunk. */
    default boolean hasEdges() {
        return false;
    }

    /** This operation as it is judged on seeded data of one kind. */
    default Computation on(String kind) {
        return this;
    }

    /** Seeded inputs of the given kind. */
    List<Dense> draw(String kind, long seed, boolean wide);

    /** The result's rows and columns, after checking that the inputs belong to this operation. */
    default Size resultSize(List<Dense> given) {
        List<Size> wanted = inputs().stream().map(slot -> Size.of(slot.sizes())).toList();
        if (!given.stream().map(Size::of).toList().equals(wanted)) {
            throw new GemmGuardException("the operation takes operands of sizes "
                    + inputs().stream().map(Slot::sizes).toList() + ", as matrices " + wanted + ", but got "
                    + given.stream().map(Size::of).toList());
        }
        return Size.of(resultSizes());
    }
}
