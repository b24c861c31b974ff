package dev.gemmguard.code.internal;

import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/**
 * The data that code is run on. Each row of some arrays takes the place of the array that the lambda captured, in turn.
 *
 * @param arrays the {@code float[]} or {@code double[]} that a test handed out
 * @param values for each of them, its rows. One row stands for all
 */
public record Rows(List<Object> arrays, List<Dense> values) {
    /** One run, on the arrays as they were captured. */
    public static final Rows AS_CAPTURED = new Rows(List.of(), List.of());

    public int count() {
        return values.stream().mapToInt(Dense::rows).max().orElse(1);
    }

    public Rows only(int row) {
        return new Rows(
                arrays,
                values.stream()
                        .map(all -> all.selectRows(new int[] {row % all.rows()}))
                        .toList());
    }

    /** A new array of the captured one's type. */
    Object copy(Object captured, int row) {
        for (int at = 0; at < arrays.size(); at++) {
            if (arrays.get(at) == captured) {
                Dense own = values.get(at)
                        .selectRows(new int[] {row % values.get(at).rows()});
                return captured instanceof float[] ? own.toFloats() : own.toDoubles();
            }
        }
        return captured instanceof float[] floats ? floats.clone() : ((double[]) captured).clone();
    }
}
