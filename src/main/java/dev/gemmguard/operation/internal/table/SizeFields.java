package dev.gemmguard.operation.internal.table;

import dev.gemmguard.GemmGuardException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The sizes between the colons of a layer's text.
 *
 * @param form what the text must look like, for the error
 */
public record SizeFields(List<String> fields, String form) {
    /** Reads {@code 4x16x256}. */
    static Optional<List<Integer>> read(String text) {
        return text.matches("\\d{1,9}(x\\d{1,9}){0,15}")
                ? Optional.of(
                        Stream.of(text.split("x", -1)).map(Integer::valueOf).toList())
                : Optional.empty();
    }

    List<Integer> get(int field) {
        return read(field < fields.size() ? fields.get(field) : "").orElseThrow(this::malformed);
    }

    List<Integer> get(int field, int rank) {
        List<Integer> sizes = get(field);
        if (sizes.size() != rank) {
            throw malformed();
        }
        return sizes;
    }

    List<Integer> getOr(int field, List<Integer> usual) {
        return field < fields.size() ? get(field) : usual;
    }

    /** There must be one at least. */
    List<List<Integer>> all() {
        return IntStream.range(0, Math.max(1, fields.size()))
                .mapToObj(this::get)
                .toList();
    }

    GemmGuardException malformed() {
        return new GemmGuardException("it is not of the form " + form);
    }
}
