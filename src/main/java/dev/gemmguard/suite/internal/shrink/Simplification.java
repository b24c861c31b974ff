package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.List;

/** One way to make a failure's inputs simpler. Two that are equal are not both worth trying. */
interface Simplification {
    List<Shaped> of(Attempt failure);
}
