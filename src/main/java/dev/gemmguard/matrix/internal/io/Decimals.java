package dev.gemmguard.matrix.internal.io;

import dev.gemmguard.matrix.internal.Dense;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Parses the numbers of one text file, and works out from their digits how much printing may have lost. */
final class Decimals {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+\\.?\\d*|\\.\\d+)([eEdD][+-]?\\d{1,4})?");
    private static final Pattern SPECIAL = Pattern.compile("(?i)[+-]?(nan|inf|infinity)");
    private static final int LONGEST_NUMBER = 400;
    private static final int FLOAT_DIGITS = 9;
    private static final int DOUBLE_DIGITS = 17;

    private int digits;
    private int lowestPlace = Integer.MAX_VALUE;
    private boolean exact = true;
    private boolean fromFloats = true;

    static boolean isNumber(String token) {
        return token.length() <= LONGEST_NUMBER
                && (NUMBER.matcher(token).matches() || SPECIAL.matcher(token).matches());
    }

    /** The token must pass {@link #isNumber}. */
    double parse(String token) {
        if (SPECIAL.matcher(token).matches()) {
            return token.toLowerCase(Locale.ROOT).endsWith("nan")
                    ? Double.NaN
                    : token.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
        }
        String plain = token.replace('d', 'e').replace('D', 'e');
        double value = Double.parseDouble(plain);
        if (value != 0 && Double.isFinite(value)) {
            BigDecimal printed = new BigDecimal(plain);
            digits = Math.max(digits, printed.precision());
            lowestPlace = Math.min(lowestPlace, -printed.scale());
            exact = exact && printed.compareTo(new BigDecimal(value)) == 0;
            fromFloats = fromFloats
                    && Math.abs((float) value - value)
                            <= 0.5000001 * printed.ulp().doubleValue();
        }
        return value;
    }

    Stored finish(String label, List<Integer> sizes, Dense values) {
        if (exact) {
            return Stored.exact(label, sizes, values);
        }
        // Any short decimal is near some float32, so only eight digits or more are evidence of one.
        boolean floats = fromFloats && digits >= FLOAT_DIGITS - 1;
        double signal = 0;
        double noise = 0;
        for (int index = 0; index < values.size(); index++) {
            double value = Math.abs(values.at(index));
            if (value != 0 && Double.isFinite(value)) {
                double lastPlace = Math.pow(10, Math.max(lowestPlace, Math.floor(Math.log10(value)) - digits + 1));
                boolean recovered = floats
                        ? lastPlace < Math.ulp((float) value)
                        : digits >= DOUBLE_DIGITS && lastPlace < Math.ulp(value);
                signal = Math.hypot(signal, value);
                noise = recovered ? noise : Math.hypot(noise, lastPlace / 2);
            }
        }
        return new Stored(label, sizes, floats ? values.stored(false) : values, noise / signal, digits);
    }
}
