package dev.gemmguard.suite;

import dev.gemmguard.matrix.Gemm;
import java.util.Map;

/** A solver or a model that does its matrix multiplies through the given kernel, and returns named measures of its quality. */
@FunctionalInterface
public interface Algorithm {
    /** All randomness must come from the seed. */
    Map<String, Double> run(Gemm gemm, long seed);
}
