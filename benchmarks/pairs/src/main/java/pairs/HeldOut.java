package pairs;

import java.util.List;
import java.util.stream.Stream;

/** Pairs that were chosen after the tuning, without a look at any verdict. */
final class HeldOut {
    private HeldOut() {}

    static List<Pair> pairs(long seed) {
        return Stream.of(
                        HeldOutStatistics.pairs(new Data(seed)),
                        HeldOutTransforms.pairs(new Data(seed)),
                        HeldOutDecompositions.pairs(new Data(seed)),
                        HeldOutInterpolation.pairs(new Data(seed)),
                        HeldOutSpecialFunctions.pairs(new Data(seed)),
                        HeldOutDistances.pairs(new Data(seed)),
                        HeldOutDecoder.pairs(new Data(seed)))
                .flatMap(List::stream)
                .toList();
    }
}
