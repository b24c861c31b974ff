package dev.gemmguard.precision.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.RowSums;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What becomes of one operand before it is multiplied.
 *
 * @param terms how many values of the format each number is split into
 * @param scheme how it is quantised, if it is; the format is then one that holds the codes
 */
public record Input(FloatFormat format, int terms, Optional<Scheme> scheme) {
    public static final Input EXACT = of(FloatFormat.FP64);

    public Input(FloatFormat format, int terms) {
        this(format, terms, Optional.empty());
    }

    public static Input of(Scheme scheme) {
        return new Input(scheme.code().format(), 1, Optional.of(scheme));
    }

    /** A format, or a quantised one that a kernel can make as it runs. */
    public static Input parse(String name) {
        List<String> formats =
                Stream.of(FloatFormat.values()).map(Object::toString).toList();
        String first = Names.find(
                "format",
                name.replaceFirst("/.*", ""),
                Stream.of(
                                formats.stream(),
                                Stream.of("int8", "int4"),
                                Scheme.NAMED.stream().map(Scheme::name))
                        .flatMap(names -> names)
                        .toList(),
                each -> each);
        if (formats.contains(first) && !name.contains("/")) {
            return of(Names.find("format", first, List.of(FloatFormat.values()), FloatFormat::toString));
        }
        Scheme scheme = Scheme.parse(name);
        if (scheme.rules().isEmpty()) {
            throw new GemmGuardException("no kernel quantises to " + scheme
                    + " as it runs; leave the key out, and hand over the quantised tensor");
        }
        return of(scheme);
    }

    public boolean isQuantised() {
        return scheme.isPresent();
    }

    /** This input under each scale rule that it allows. */
    public List<Input> variants() {
        return scheme.map(any -> any.variants().stream().map(Input::of).toList())
                .orElse(List.of(this));
    }

    public static Input of(FloatFormat format) {
        return new Input(format, 1);
    }

    /** The significant bits that reach the products. Each further term gains one from its sign. */
    public int bits() {
        return scheme.isPresent()
                ? scheme.get().code().bits()
                : terms == 1 ? format.bits() : Math.min(FloatFormat.FP32.bits(), terms * (format.bits() + 1) - 1);
    }

    public boolean isAtLeast(Input other) {
        if (scheme.isPresent()) {
            return other.scheme
                    .map(scheme.get()::isAtLeast)
                    .orElse(format == other.format
                            && format.width() == 8
                            && scheme.get().code().width() == 8);
        }
        // Eight bits without a scale have too little range.
        return bits() >= other.bits() && (other.isQuantised() ? format.width() > 8 : format.spans(other.format));
    }

    /** One of the terms that a value is split into, the largest being number 0. */
    public double term(double value, int index, Rounding rounding) {
        double rest = format == FloatFormat.FP64 ? value : (float) value;
        double term = format.round(rest, rounding);
        for (int done = 0; done < index; done++) {
            rest = Double.isFinite(term) ? rest - term : 0;
            term = format.round(rest, rounding);
        }
        return term;
    }

    /** The sum of a value's terms. */
    public double keep(double value, Rounding rounding) {
        double kept = term(value, 0, rounding);
        for (int index = 1; index < terms; index++) {
            kept += term(value, index, rounding);
        }
        return kept;
    }

    /** The format's rounding alone. Scales depend on a value's neighbours, so {@code Lines} does the quantising. */
    public double[] keep(double[] values, Rounding rounding) {
        if (format == FloatFormat.FP64) {
            return values;
        }
        double[] kept = format.roundAsFloats(values, rounding);
        for (int index = 1; index < terms; index++) {
            double[] rest = new double[values.length];
            for (int at = 0; at < values.length; at++) {
                rest[at] = Double.isFinite(kept[at]) ? (float) values[at] - kept[at] : 0;
            }
            RowSums.addOne(kept, 1, format.roundAsFloats(rest, rounding));
        }
        return kept;
    }

    /** The leading term alone. */
    public Input high() {
        return terms == 1 ? this : of(format);
    }
}
