package dev.gemmguard.suite.internal.search;

import dev.gemmguard.tensor.internal.Shaped;
import java.util.List;
import java.util.Optional;

/** Calls a kernel on inputs of one's choice, and has the judge look at each element of its result. */
public interface InputTrial {
    /** Empty if the test or its reference takes no such inputs. */
    Optional<Attempt> run(List<Shaped> inputs);
}
