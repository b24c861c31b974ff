package dev.gemmguard.precision.internal;

/**
 * What becomes of one operand before it is multiplied.
 *
 * @param terms how many values of the format each number is split into
 */
public record Input(FloatFormat format, int terms) {
    public static final Input EXACT = of(FloatFormat.FP64);

    public static Input of(FloatFormat format) {
        return new Input(format, 1);
    }

    /** The significant bits that reach the products. Each further term gains one from its sign. */
    public int bits() {
        return terms == 1 ? format.bits() : Math.min(FloatFormat.FP32.bits(), terms * (format.bits() + 1) - 1);
    }

    public boolean isAtLeast(Input other) {
        return bits() >= other.bits() && format.spans(other.format);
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

    public double[] keep(double[] values, Rounding rounding) {
        if (format == FloatFormat.FP64) {
            return values;
        }
        double[] kept = new double[values.length];
        for (int at = 0; at < values.length; at++) {
            kept[at] = terms == 1 ? format.round((float) values[at], rounding) : keep(values[at], rounding);
        }
        return kept;
    }

    /** The leading term alone. */
    public Input high() {
        return of(format);
    }
}
