package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which edges a case tries. Such a case calls its kernel many times, and has no golden.
 *
 * @param isThorough whether it goes beyond fixed rows, to thresholds, the sweep and the search
 */
public record Edges(Set<Group> leftOut, boolean isThorough) {
    public static final String KIND = "edges";

    /** Choosing the edges takes the whole formula in memory at once, so a larger layer has none. */
    public static final int MOST_ELEMENTS = 1 << 22;

    /** The shortest length that the other kinds of data have. */
    public static final int SHORTEST_USUAL = 3;

    /** What a user can leave out. */
    public enum Group {
        FAR_BELOW_ZERO,
        ZERO,
        CONSTANT,
        TIED,
        SORTED,
        DOMINANT,
        ONE_SIGN,
        MAGNITUDES,
        MASKED,
        THRESHOLDS,
        SWEEP,
        SEARCH,
        /** Lengths of 1 and 2. */
        SHORT;

        @Override
        public String toString() {
            return Names.of(this);
        }
    }

    /** The words may name kinds of data as well as groups. */
    public static Edges without(Collection<String> words, boolean isThorough) {
        return new Edges(
                Stream.of(Group.values())
                        .filter(group -> words.contains(group.toString()))
                        .collect(Collectors.toSet()),
                isThorough);
    }

    /** Refuses a word that names neither one of the kinds nor a group. */
    public static void requireKnown(Collection<String> words, Collection<String> kinds) {
        List<String> known = Stream.concat(
                        kinds.stream(), Stream.of(Group.values()).map(Group::toString))
                .distinct()
                .toList();
        for (String word : words) {
            if (!known.contains(word)) {
                throw new GemmGuardException(Names.unknown("kind of data", word, known));
            }
        }
    }

    public boolean has(Group group) {
        return !leftOut.contains(group);
    }
}
