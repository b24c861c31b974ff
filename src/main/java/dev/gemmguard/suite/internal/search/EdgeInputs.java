package dev.gemmguard.suite.internal.search;

import dev.gemmguard.tensor.internal.Dense;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;

/** The inputs that one operation is tried on, in the order of the operation's own. */
interface EdgeInputs {
    /** Plain data. Empty if the operation has no meaning at its sizes. */
    Optional<List<Dense>> usual();

    /** Of a row, or the count of keys. */
    int length();

    /** Each is made when it is asked for, since the first failure ends the case. */
    Iterator<EdgePage> pages();

    /** Inputs near those of the worst attempt so far, and nearer in each round. */
    default List<EdgePage> near(Attempt worst, int round) {
        return List.of();
    }

    /** The same inputs with one of their rows in every row, where rows are independent of each other. */
    default Optional<List<Dense>> repeating(List<Dense> inputs, int row) {
        return Optional.empty();
    }

    /** The input of a function of one number. */
    default Optional<Integer> onlyArgument() {
        return Optional.empty();
    }
}
