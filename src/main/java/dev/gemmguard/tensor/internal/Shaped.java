package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import java.util.List;

/** Values with their dimensions. */
public record Shaped(List<Integer> sizes, Dense values) {
    public static Shaped of(List<Integer> sizes, Dense values) {
        if (Sizes.count(sizes) != values.size()) {
            throw new GemmGuardException(
                    "a tensor of " + Sizes.spell(sizes) + " cannot hold " + values.size() + " values");
        }
        return new Shaped(
                sizes, values.reshaped(Size.of(sizes).rows(), Size.of(sizes).columns()));
    }

    /** The same values in the given sizes, which may differ from these by dimensions of 1. */
    public Dense as(List<Integer> wanted, String role) {
        if (!Sizes.squeezed(wanted).equals(Sizes.squeezed(sizes))) {
            throw new GemmGuardException(role + " must be " + Sizes.spell(wanted) + ", not " + Sizes.spell(sizes));
        }
        return of(wanted, values).values();
    }
}
