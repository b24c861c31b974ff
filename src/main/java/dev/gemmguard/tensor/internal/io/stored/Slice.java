package dev.gemmguard.tensor.internal.io.stored;

import dev.gemmguard.GemmGuardException;
import java.math.BigInteger;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One entry along a tensor's first dimension, such as one expert of a stack. It is named as {@code NAME[3]}. */
public record Slice(int entry) {
    private static final Pattern NAMED = Pattern.compile("(?s)(.*)\\[(\\d{1,9})\\]");

    public static Optional<Slice> in(@Nullable String name) {
        Matcher named = NAMED.matcher(Objects.requireNonNullElse(name, ""));
        return named.matches() ? Optional.of(new Slice(Integer.parseInt(named.group(2)))) : Optional.empty();
    }

    public static @Nullable String without(@Nullable String name) {
        return name == null ? null : NAMED.matcher(name).replaceFirst("$1");
    }

    /** The sizes of the entry. */
    public List<BigInteger> of(String label, List<BigInteger> sizes) {
        if (sizes.isEmpty() || BigInteger.valueOf(entry).compareTo(sizes.get(0)) >= 0) {
            throw new GemmGuardException(label + ": the shape " + sizes + " has no entry " + entry);
        }
        return sizes.subList(1, sizes.size());
    }

    @Override
    public String toString() {
        return "[" + entry + "]";
    }
}
