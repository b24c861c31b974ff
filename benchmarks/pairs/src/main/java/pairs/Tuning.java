package pairs;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Pairs that the rules were tuned on. */
final class Tuning {
    private Tuning() {}

    static List<Pair> pairs(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        List<Pair> pairs = new ArrayList<>(TuningLibraries.pairs(seed));
        pairs.addAll(TuningStatistics.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningTransforms.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningDecompositions.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningInterpolation.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningSpecialFunctions.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningDistances.pairs(new Data(random.nextLong())));
        pairs.addAll(TuningDecoders.pairs(new Data(random.nextLong())));
        return List.copyOf(pairs);
    }
}
