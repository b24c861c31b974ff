package pairs;

import dev.gemmguard.code.Calculation;

/** Two ways to one result, which is a number or an array of floats or doubles, of any rank. */
public record Pair(String name, Calculation kernel, Calculation plain) {}
