package pairs;

import java.util.List;
import org.apache.commons.math3.ml.distance.CanberraDistance;
import org.apache.commons.math3.ml.distance.EuclideanDistance;
import org.apache.lucene.util.VectorUtil;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.NormOps_DDRM;

/** Held-out pairs in distances and similarities. */
final class TuningDistances {
    private TuningDistances() {}

    static List<Pair> pairs(Data data) {
        float[] query = Data.floats(data.normal(768, 0.01, 0.04));
        float[] document = Data.floats(data.normal(768, 0.01, 0.04));
        float[] descriptor = Data.floats(data.uniform(960, 0, 255));
        float[] neighbour = Data.floats(data.uniform(960, 0, 255));
        float[] probe = Data.floats(data.normal(384, 0, 0.05));
        float[][] candidates = Data.floats(data.matrix(20, 384, 0, 0.05));
        double[] today = data.normal(1440, 288, 2);
        double[] yesterday = data.normal(1440, 288, 2);
        double[] counts = data.uniform(300, 0.1, 50);
        double[] otherCounts = data.uniform(300, 0.1, 50);
        return List.of(
                new Pair(
                        "distances: Lucene float cosine",
                        () -> VectorUtil.cosine(query, document),
                        () -> cosine(query, document)),
                new Pair(
                        "distances: Lucene float squared distance",
                        () -> VectorUtil.squareDistance(descriptor, neighbour),
                        () -> squaredDistance(descriptor, neighbour)),
                new Pair(
                        "distances: Lucene float dot-product scores against EJML",
                        () -> luceneScores(candidates, probe),
                        () -> CommonOps_FDRM.mult(new FMatrixRMaj(candidates), new FMatrixRMaj(probe), null).data),
                new Pair(
                        "distances: Commons Math Euclidean of temperatures against EJML",
                        () -> new EuclideanDistance().compute(today, yesterday),
                        () -> NormOps_DDRM.normF(CommonOps_DDRM.subtract(
                                new DMatrixRMaj(today), new DMatrixRMaj(yesterday), new DMatrixRMaj(today.length, 1)))),
                new Pair(
                        "distances: Commons Math Canberra",
                        () -> new CanberraDistance().compute(counts, otherCounts),
                        () -> canberra(counts, otherCounts)));
    }

    private static float cosine(float[] left, float[] right) {
        float dot = 0;
        float leftSquares = 0;
        float rightSquares = 0;
        for (int i = 0; i < left.length; i++) {
            dot += left[i] * right[i];
            leftSquares += left[i] * left[i];
            rightSquares += right[i] * right[i];
        }
        return dot / (float) Math.sqrt(leftSquares * rightSquares);
    }

    private static float squaredDistance(float[] left, float[] right) {
        float sum = 0;
        for (int i = 0; i < left.length; i++) {
            float difference = left[i] - right[i];
            sum += difference * difference;
        }
        return sum;
    }

    private static float[] luceneScores(float[][] candidates, float[] probe) {
        float[] scores = new float[candidates.length];
        for (int i = 0; i < scores.length; i++) {
            scores[i] = VectorUtil.dotProduct(candidates[i], probe);
        }
        return scores;
    }

    private static double canberra(double[] left, double[] right) {
        double sum = 0;
        for (int i = 0; i < left.length; i++) {
            sum += Math.abs(left[i] - right[i]) / (Math.abs(left[i]) + Math.abs(right[i]));
        }
        return sum;
    }
}
