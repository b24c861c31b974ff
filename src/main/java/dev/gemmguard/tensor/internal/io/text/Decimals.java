package dev.gemmguard.tensor.internal.io.text;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Parses the numbers of one text file, and works out from their digits how much printing may have lost. */
final class Decimals {
    private static final Pattern NUMBER = Pattern.compile("[+-]?(\\d+\\.?\\d*|\\.\\d+)([eEdD][+-]?\\d{1,4})?");
    private static final Pattern SPECIAL = Pattern.compile("(?i)[+-]?(nan|inf|infinity)");
    private static final int LONGEST_NUMBER = 400;

    private static final int DOUBLE_DIGITS = 17;

    private int digits;
    private int lowestPlace = Integer.MAX_VALUE;
    private boolean exact = true;
    private boolean fromFloats = true;
    /** The chance that arbitrary numbers with these digits would all lie that close to a float32. */
    private double coincidence = 1;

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
        if (Double.isFinite(value)) {
            BigDecimal printed = new BigDecimal(plain);
            double lastPlace = printed.ulp().doubleValue();
            digits = Math.max(digits, printed.precision());
            lowestPlace = Math.min(lowestPlace, -printed.scale());
            exact = exact && printed.compareTo(new BigDecimal(value)) == 0;
            fromFloats = fromFloats && Math.abs((float) value - value) <= 0.5000001 * lastPlace;
            coincidence *= Math.min(1, lastPlace / Math.ulp((float) value));
        }
        return value;
    }

    Stored finish(String label, List<Integer> sizes, Dense values) {
        boolean floats = fromFloats && coincidence < 0.1;
        double noise = 0;
        for (int index = 0; index < values.size(); index++) {
            double value = Math.abs(values.at(index));
            if (Double.isFinite(value)) {
                double lastPlace = Math.pow(10, Math.max(lowestPlace, Math.floor(Math.log10(value)) - digits + 1));
                boolean recovered = floats
                        ? lastPlace < Math.ulp((float) value)
                        : digits >= DOUBLE_DIGITS && lastPlace < Math.ulp(value);
                noise = recovered ? noise : Math.hypot(noise, lastPlace / 2);
            }
        }
        return new Stored(
                label,
                sizes,
                values.stored(!floats),
                digits == 0 ? 0 : noise / Math.sqrt(values.size()),
                digits,
                exact,
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
    }
}
