package dev.gemmguard;

import dev.gemmguard.junit.GemmSuite;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.TestFactory;

/** The product's main job: every back end and mode, held to its budget and to the goldens in this checkout. */
class StandardSuiteTest {
    @TestFactory
    Stream<DynamicNode> backends() {
        return GemmSuite.backends();
    }
}
