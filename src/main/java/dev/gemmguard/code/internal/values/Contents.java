package dev.gemmguard.code.internal.values;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a result or a captured variable holds, in a form that no longer depends on its classes.
 *
 * @param words what must be exactly equal, and is no double: strings, constants of enums, nulls and very large integers
 */
public record Contents(List<Numbers> numbers, List<String> words) {
    /**
     * Reads one value for each row of a case.
     *
     * @param opensObjects whether any object's fields are read. A result may hold only arrays, lists and records
     */
    public static Contents of(String name, List<@Nullable Object> rows, boolean opensObjects) {
        Reader reader = new Reader(opensObjects);
        reader.read(rows.size() == 1 ? rows.get(0) : rows, new Place(name, List.of()));
        return reader.contents();
    }

    public boolean isSameAs(Contents other) {
        return words.equals(other.words)
                && hasShapeOf(other)
                && IntStream.range(0, numbers.size())
                        .allMatch(at -> numbers.get(at).isSameAs(other.numbers.get(at)));
    }

    public boolean hasShapeOf(Contents other) {
        return numbers.size() == other.numbers.size()
                && IntStream.range(0, numbers.size())
                        .allMatch(at -> numbers.get(at).hasShapeOf(other.numbers.get(at)));
    }

    public String shape() {
        return numbers.isEmpty()
                ? "no numbers"
                : numbers.stream().map(Numbers::shape).collect(Collectors.joining(" and "));
    }

    /** A name without indices, and the lengths of the arrays and lists that it lies in. */
    private static final class Place {
        final String name;
        final List<List<Integer>> lengths;
        final Map<String, Place> inner = new HashMap<>();
        double[] values = new double[0];
        int count;
        Numbers.Type type = Numbers.Type.WHOLE;

        Place(String name, List<List<Integer>> lengths) {
            this.name = name;
            this.lengths = lengths;
        }

        Place field(String field) {
            return inner.computeIfAbsent(
                    field, unused -> new Place(name.isEmpty() ? field : name + "." + field, lengths));
        }

        Place elements(int length) {
            Place elements = inner.computeIfAbsent("", unused -> {
                List<List<Integer>> deeper = new ArrayList<>(lengths);
                deeper.add(new ArrayList<>());
                return new Place(name, deeper);
            });
            elements.lengths.get(lengths.size()).add(length);
            return elements;
        }

        /** Returns where the new values go. Mixed types count as the first real one. */
        int makeRoom(int more, Numbers.Type added) {
            type = type == Numbers.Type.WHOLE ? added : type;
            if (count + more > values.length) {
                values = Arrays.copyOf(values, Math.max(count + more, 2 * count));
            }
            count += more;
            return count - more;
        }
    }

    private static final class Reader {
        /** A linked structure is read no deeper. */
        private static final int DEEPEST = 64;

        private final boolean opensObjects;
        private final Set<Place> places = new LinkedHashSet<>();
        private final List<String> words = new ArrayList<>();
        private final Set<Object> opened = Collections.newSetFromMap(new IdentityHashMap<>());
        private int depth;

        Reader(boolean opensObjects) {
            this.opensObjects = opensObjects;
        }

        Contents contents() {
            List<Numbers> numbers = places.stream()
                    .filter(place -> place.count > 0)
                    .map(place -> new Numbers(
                            place.name,
                            place.type,
                            place.lengths,
                            place.count == place.values.length
                                    ? place.values
                                    : Arrays.copyOf(place.values, place.count)))
                    .toList();
            return new Contents(numbers, words);
        }

        void read(@Nullable Object value, Place place) {
            if (++depth > DEEPEST) {
                throw new GemmGuardException(Text.quote(place.name.split("\\.", 2)[0]) + " is nested more than "
                        + DEEPEST + " deep. Pass its numbers as arrays");
            }
            if (value == null || value instanceof String || value instanceof Enum<?>) {
                words.add(String.valueOf(value));
            } else if (value instanceof Object[] elements) {
                readEach(Arrays.asList(elements), place);
            } else if (value instanceof List<?> list) {
                readEach(list, place);
            } else if (value.getClass().isArray()) {
                readPrimitives(value, place.elements(Array.getLength(value)));
            } else if (value instanceof Boolean truth) {
                add(truth ? 1 : 0, Numbers.Type.WHOLE, place);
            } else if (value instanceof Character letter) {
                add(letter, Numbers.Type.WHOLE, place);
            } else if (value instanceof Number number && Fields.isOfJdk(value.getClass())) {
                readNumber(number, place);
            } else {
                readObject(value, place);
            }
            depth--;
        }

        private void readEach(List<?> elements, Place place) {
            Place inner = place.elements(elements.size());
            elements.forEach(element -> read(element, inner));
        }

        private void readPrimitives(Object array, Place place) {
            places.add(place);
            if (array instanceof double[] doubles) {
                int start = place.makeRoom(doubles.length, Numbers.Type.DOUBLE);
                System.arraycopy(doubles, 0, place.values, start, doubles.length);
            } else if (array instanceof float[] floats) {
                int start = place.makeRoom(floats.length, Numbers.Type.FLOAT);
                for (int at = 0; at < floats.length; at++) {
                    place.values[start + at] = floats[at];
                }
            } else {
                IntStream.range(0, Array.getLength(array)).forEach(at -> read(Array.get(array, at), place));
            }
        }

        private void readNumber(Number number, Place place) {
            boolean isReal = number instanceof Double || number instanceof BigDecimal;
            Numbers.Type type =
                    isReal ? Numbers.Type.DOUBLE : number instanceof Float ? Numbers.Type.FLOAT : Numbers.Type.WHOLE;
            if (type == Numbers.Type.WHOLE && Math.abs(number.doubleValue()) >= 0x1p53) {
                words.add(number.toString());
            }
            add(number.doubleValue(), type, place);
        }

        private void add(double value, Numbers.Type type, Place place) {
            places.add(place);
            int at = place.makeRoom(1, type);
            place.values[at] = value;
        }

        private void readObject(Object value, Place place) {
            Class<?> type = value.getClass();
            if (!opensObjects && !type.isRecord()) {
                throw new GemmGuardException(
                        "it returns a " + type.getName()
                                + ", which cannot be judged. Return its numbers: as arrays, or in lists and records. If it only returns what it has written, put braces around the call");
            }
            if (value instanceof Map<?, ?> map) {
                readEach(new ArrayList<>(map.values()), place);
            } else if (!type.isHidden() && (type.isRecord() || opened.add(value))) {
                for (Field field : Fields.of(type)) {
                    read(Fields.get(field, value), place.field(field.getName()));
                }
            }
        }
    }
}
