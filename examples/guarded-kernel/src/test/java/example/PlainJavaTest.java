package example;

import static dev.gemmguard.junit.GemmAssertions.assertComputes;
import static dev.gemmguard.junit.GemmAssertions.assertKeepsDigits;

import dev.gemmguard.junit.FormulaCase;
import dev.gemmguard.junit.FormulaTest;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Run it with -Dstats.onePass=true to see the lines that lose the digits. */
class PlainJavaTest {
    private final Random random = new Random(1);

    static double plainCosine(float[] a, float[] b) {
        double product = 0;
        double ofA = 0;
        double ofB = 0;
        for (int at = 0; at < a.length; at++) {
            product += (double) a[at] * b[at];
            ofA += (double) a[at] * a[at];
            ofB += (double) b[at] * b[at];
        }
        return product / Math.sqrt(ofA * ofB);
    }

    private float[] embedding() {
        float[] values = new float[769];
        for (int at = 0; at < values.length; at++) {
            values[at] = random.nextFloat();
        }
        return values;
    }

    @Test
    void cosineAndVariance() {
        float[] a = embedding();
        float[] b = embedding();
        double[] x = random.doubles(1000, 1e6, 1e6 + 1).toArray();
        assertComputes(() -> VectorUtil.cosine(a, b), () -> plainCosine(a, b));
        assertKeepsDigits(12, () -> Stats.variance(x));
    }

    @FormulaTest
    void cosine(FormulaCase test) {
        float[] a = test.floatRow("a");
        float[] b = test.floatRow("b");
        assertComputes(() -> VectorUtil.cosine(a, b), () -> plainCosine(a, b));
    }
}
