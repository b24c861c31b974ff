package example;

import dev.gemmguard.junit.LayerCase;
import dev.gemmguard.junit.LayerTest;

class Q4KernelTest {
    @LayerTest("linear:1x1056:136,weight=q4_0")
    void matrixVector(LayerCase layerCase) {
        layerCase.runPacked(Q4Kernel::multiply).assertPassed();
    }
}
