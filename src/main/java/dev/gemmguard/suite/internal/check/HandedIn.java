package dev.gemmguard.suite.internal.check;

import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Winograd;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A result that was computed elsewhere, with what its front knows about it.
 *
 * @param files the operands' and last the result's, where they were read from any
 * @param types the formats of the tensors that held it and its operands, where those are known
 */
public record HandedIn(Dense values, List<Stored> files, Optional<Types> types, Set<Circumstance> circumstances) {
    public record Types(FloatFormat a, FloatFormat b, FloatFormat result) {}

    public enum Circumstance {
        /** It comes from a running model, to which no other data can be given. */
        WATCHED,
        /** The library picks its convolution algorithm by itself. */
        ANY_ALGORITHM,
        /** The library multiplies float32 as three TF32 products, and has no switch against that. */
        SPLITS_FLOATS,
        /** It is a PyTorch tensor. */
        OF_PYTORCH,
        /** It lies in a CPU's memory, and was computed there. */
        ON_CPU,
        /** PyTorch's autocast was on. */
        AUTOCAST
    }

    /** Says where a failure ran, so that only the switches that apply there are offered. */
    public static Entry.Builder place(Entry.Builder entry, Set<Circumstance> circumstances) {
        if (circumstances.contains(Circumstance.OF_PYTORCH)) {
            entry.fact(Fact.LIBRARY, circumstances.contains(Circumstance.AUTOCAST) ? Fact.AUTOCAST : Fact.PYTORCH);
        }
        return circumstances.contains(Circumstance.ON_CPU) ? entry.fact(Fact.DEVICE, Fact.CPU) : entry;
    }

    public static String underAutocast(Set<Circumstance> circumstances) {
        return circumstances.contains(Circumstance.AUTOCAST) ? ", under torch.autocast" : "";
    }

    public static HandedIn of(Dense values) {
        return new HandedIn(values, List.of(), Optional.empty(), Set.of());
    }

    HandedIn holding(Dense other) {
        return new HandedIn(other, files, types, circumstances);
    }

    /** A kernel gives several results as one array. */
    static List<HandedIn> each(Computation computation, Dense all) {
        List<Computation> results = computation.results();
        if (results.size() == 1) {
            return List.of(of(all));
        }
        List<HandedIn> each = new ArrayList<>();
        int start = 0;
        for (Computation result : results) {
            int end = start + Sizes.count(result.resultSizes());
            each.add(of(Shaped.of(
                            result.resultSizes(),
                            all.pick(IntStream.range(start, end).toArray()))
                    .values()));
            start = end;
        }
        return each;
    }

    /** The result's own type settles what no data could: that it is narrower than declared. */
    Optional<Recipe> narrowerThan(Recipe mode) {
        return types.filter(known -> known.result().bits() < mode.result().bits())
                .map(known -> {
                    Recipe ran = Presets.FP32
                            .withInputs(Input.of(known.a()), Input.of(known.b()))
                            .withOutput(known.result());
                    return (known.a() == known.b() && known.a().width() == 16
                                    ? ran.withSums(Accumulator.TENSOR_CORE, 0, Optional.empty())
                                    : ran)
                            .simplest();
                });
    }

    /** What the library may have chosen by itself, which is no finding. */
    Optional<Recipe> excuse(Recipe mode, Computation computation) {
        if (circumstances.contains(Circumstance.SPLITS_FLOATS) && mode.equals(Presets.FP32)) {
            return Optional.of(Presets.named("tf32x3"));
        }
        return circumstances.contains(Circumstance.ANY_ALGORITHM)
                        && Lowering.inside(computation)
                                .filter(product -> !Winograd.of(product).isEmpty())
                                .isPresent()
                ? Optional.of(mode.withAlgorithm(Recipe.Algorithm.WINOGRAD))
                : Optional.empty();
    }
}
