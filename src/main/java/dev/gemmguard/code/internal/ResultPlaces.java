package dev.gemmguard.code.internal;

import dev.gemmguard.code.internal.values.Contents;
import dev.gemmguard.code.internal.values.Numbers;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Where a lambda's results lie: in what it returns, and in some of the variables that it captured. */
public record ResultPlaces(List<Place> places) {
    /** The variable is -1 for the returned value. */
    public record Place(int variable, int part) {
        static final int RETURNED = -1;

        Contents in(Outputs outputs) {
            return variable == RETURNED ? outputs.returned() : outputs.variable(variable);
        }
    }

    /** What it returns, and all that it changes. */
    public static ResultPlaces of(Outputs before, Outputs after) {
        List<Place> places = new ArrayList<>(returned(after));
        new TreeSet<>(after.variables().keySet())
                .forEach(variable -> changedParts(before, after, variable).stream()
                        .forEach(part -> places.add(new Place(variable, part))));
        return new ResultPlaces(places);
    }

    static List<Place> returned(Outputs outputs) {
        return IntStream.range(0, outputs.returned().numbers().size())
                .mapToObj(part -> new Place(Place.RETURNED, part))
                .toList();
    }

    static BitSet changedParts(Outputs before, Outputs after, int variable) {
        List<Numbers> old = before.variable(variable).numbers();
        List<Numbers> now = after.variable(variable).numbers();
        BitSet changed = new BitSet();
        IntStream.range(0, now.size())
                .filter(part -> old.size() != now.size() || !old.get(part).isSameAs(now.get(part)))
                .forEach(changed::set);
        return changed;
    }

    Set<Integer> variables() {
        return places.stream()
                .map(Place::variable)
                .filter(variable -> variable != Place.RETURNED)
                .collect(Collectors.toSet());
    }

    public List<Numbers> in(Outputs outputs) {
        return places.stream()
                .map(place -> place.in(outputs).numbers().get(place.part()))
                .toList();
    }

    /** Empty if a run's results have other sizes than these. */
    Optional<List<double[]>> valuesIn(Outputs outputs, List<Numbers> like) {
        List<double[]> values = new ArrayList<>();
        for (Place place : places) {
            List<Numbers> all = place.in(outputs).numbers();
            if (place.part() >= all.size() || !all.get(place.part()).hasShapeOf(like.get(values.size()))) {
                return Optional.empty();
            }
            values.add(all.get(place.part()).values());
        }
        return Optional.of(values);
    }
}
