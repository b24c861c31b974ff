package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;

/** An operation with its inputs, under the name that keys its goldens. */
public record Case(String name, Computation computation, Source source) {
    /** Where the inputs come from. */
    public interface Source {
        /** As float64 if {@code wide}, and otherwise as the kernel receives them. */
        List<Dense> inputs(boolean wide);
    }

    /** The inputs as a kernel of the mode receives them. */
    public List<Dense> inputs(Recipe mode) {
        if (source instanceof Standard standard) {
            return standard.seeded.inputs(mode);
        }
        return source instanceof Seeded seeded
                ? seeded.computation.draw(seeded.kind, seeded.seed, computation.seededIn(mode))
                : source.inputs(mode.isWide());
    }

    private record Seeded(Computation computation, String kind, long seed) implements Source {
        @Override
        public List<Dense> inputs(boolean wide) {
            return computation.draw(kind, seed, wide);
        }
    }

    public static Case seeded(String kind, Computation computation, long seed) {
        return new Case(
                kind + "-" + computation + (seed == 0 ? "" : "-seed" + seed),
                computation.on(kind),
                new Seeded(computation, kind, seed));
    }

    /**
     * One of a test's standard cases. Its kernel can know the inputs only from its arguments, so it may be called on others.
     *
     * @param edges present if the seeded inputs are only the first to be tried
     */
    public record Standard(Case seeded, Optional<Edges> edges, OtherSizes otherSizes) implements Source {
        @Override
        public List<Dense> inputs(boolean wide) {
            return seeded.source.inputs(wide);
        }
    }

    /** The edges apply only to their own kind. */
    public static Case standard(String kind, Computation computation, Edges edges) {
        boolean isEdges = kind.equals(Edges.KIND);
        Case seeded = isEdges ? seeded("normal", computation, 1) : seeded(kind, computation, 0);
        if (!computation.hasEdges() && !isEdges) {
            return seeded;
        }
        return new Case(
                kind + "-" + computation,
                seeded.computation,
                new Standard(seeded, Optional.of(edges).filter(unused -> isEdges), OtherSizes.NONE));
    }

    /** The same case, if it is no standard one. */
    public Case with(OtherSizes otherSizes) {
        return source instanceof Standard standard
                ? new Case(name, computation, new Standard(standard.seeded, standard.edges, otherSizes))
                : this;
    }

    public boolean isOfEdges() {
        return source instanceof Standard standard && standard.edges.isPresent();
    }

    /** Inputs that a kernel is yet to be given, and so are rounded to the type that it takes. */
    public static Case given(String name, Computation computation, List<Dense> inputs) {
        if (name.isBlank()) {
            throw new GemmGuardException("a workload needs a name");
        }
        computation.resultSize(inputs);
        return new Case(
                name,
                computation,
                wide -> inputs.stream()
                        .map(input -> wide ? input : input.stored(false))
                        .toList());
    }
}
