package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Rounding;

/** Evidence as version 1 of the goldens stores it. These words are frozen: another one would read as other arithmetic. */
final class EvidenceWords {
    private EvidenceWords() {}

    static String of(Evidence.Property property) {
        return property.compareTo(Evidence.Property.B) <= 0 ? property.name() : Names.of(property);
    }

    static String of(Evidence evidence) {
        if (evidence instanceof Evidence.Keeps keeps) {
            return "keeps " + bits(keeps);
        }
        if (evidence instanceof Evidence.Quantised quantised) {
            return "keeps only what " + quantised.scheme() + " does";
        }
        if (evidence instanceof Evidence.KeepsInPart part) {
            return "keeps " + part.bits() + " of 24 bits " + part.place() + ", and " + bits(part.elsewhere())
                    + " elsewhere";
        }
        if (evidence instanceof Evidence.Wrong wrong) {
            return wrong.experiment() + " comes back as no rounding of the exact answer ("
                    + (wrong.correctBits() == 0 ? "no" : "as few as " + wrong.correctBits()) + " correct bits), "
                    + wrong.place();
        }
        if (evidence instanceof Evidence.RangeOf range) {
            return range.format().spans(FloatFormat.FP32)
                    ? "that of float32, or wider"
                    : "that of " + range.format() + ", up to "
                            + Text.digits(range.format().max(), 6);
        }
        if (evidence instanceof Evidence.Width width) {
            return width.bits() + " bits"
                    + width.rounding()
                            .map(how -> how == Rounding.TRUNCATE ? ", truncated" : ", rounded to nearest")
                            .orElse("");
        }
        if (evidence instanceof Evidence.AtLeast least) {
            return least.bits() + " bits or more";
        }
        if (evidence instanceof Evidence.PartialSums partial) {
            return "partial sums of " + partial.bits() + " bits";
        }
        return switch ((Evidence.Plain) evidence) {
            case WIDER_THAN_RESULT -> "keeps more bits than the result";
            case KEPT -> "kept";
            case FLUSHED -> "flushed to zero";
            case NOT_TESTED -> "not tested";
            case NOT_MEASURED -> "not measured";
            case NO_LOSS -> "no loss seen";
        };
    }

    static String both(Evidence a, Evidence b) {
        return of(a).equals(of(b)) ? of(a).replaceFirst("keeps", "both inputs keep") : "A " + of(a) + "; B " + of(b);
    }

    static String bits(Evidence.Keeps keeps) {
        if (keeps.roundings().isEmpty()) {
            return "all " + keeps.bits() + " bits";
        }
        if (keeps.terms() > 1) {
            return "about " + (2 * keeps.bits() + 1) + " of 24 bits, as two terms of " + keeps.bits();
        }
        String how = keeps.roundings().size() > 1
                ? keeps.roundings().contains(Rounding.TRUNCATE) ? "" : ", rounded to nearest"
                : switch (keeps.roundings().iterator().next()) {
                    case NEAREST_EVEN -> ", rounded to nearest (ties to even)";
                    case NEAREST_AWAY -> ", rounded to nearest (ties away)";
                    case TRUNCATE -> ", truncated";
                };
        return keeps.bits() + " of 24 bits" + how;
    }
}
