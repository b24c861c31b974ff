package dev.gemmguard.formula.internal.decoder;

import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.DoubleStream;

/** The one fault that a decoder is written out with, if any. It notes each fault that the decoder had a place for. */
public final class Departure {
    private final Optional<PortFault> fault;
    private final double value;
    private final Map<PortFault, List<Double>> possible = new EnumMap<>(PortFault.class);

    private Departure(Optional<PortFault> fault, double value) {
        this.fault = fault;
        this.value = value;
    }

    public static Departure none() {
        return new Departure(Optional.empty(), Double.NaN);
    }

    /** The value counts only for a fault that names a number. */
    public static Departure of(PortFault fault, double value) {
        return new Departure(Optional.of(fault), value);
    }

    boolean is(PortFault asked) {
        possible.put(asked, List.of());
        return fault.equals(Optional.of(asked));
    }

    /** The others are what ports often have in place of the declared number. */
    double number(PortFault asked, double declared, double... others) {
        possible.putIfAbsent(
                asked,
                DoubleStream.concat(DoubleStream.of(declared), DoubleStream.of(others))
                        .boxed()
                        .toList());
        return fault.equals(Optional.of(asked)) ? value : declared;
    }

    /** For a fault that names a number, the declared one and then the usual wrong ones. For any other, none. */
    public Map<PortFault, List<Double>> possible() {
        return Collections.unmodifiableMap(possible);
    }
}
