package dev.gemmguard.matrix;

import dev.gemmguard.internal.Names;
import java.util.List;

/** The kinds of seeded data. Each gives the same bits on every JDK and platform, and none overflows any mode. */
public enum Values {
    /** Standard normal. */
    NORMAL,
    /** Uniform between 0 and 1, so that nothing cancels and a truncating accumulator drifts. */
    POSITIVE,
    /** Either sign, with magnitudes spread evenly over the exponents from 2^-16 to 2^4. */
    WIDE_RANGE,
    /** Normal, with the second half of each sum undoing the first to about one part in a thousand. */
    CANCELLING,
    /** A is normal with its negative values set to zero, as after a ReLU; B is normal. */
    RELU;

    public static Values parse(String name) {
        return Names.find("kind of values", name.replace('_', '-'), List.of(values()), Values::toString);
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
