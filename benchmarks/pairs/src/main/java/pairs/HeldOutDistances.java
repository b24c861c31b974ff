package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.ml.distance.EarthMoversDistance;
import org.apache.lucene.index.VectorSimilarityFunction;
import org.apache.lucene.util.VectorUtil;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.NormOps_DDRM;
import org.ejml.dense.row.NormOps_FDRM;

/** Held-out distances and similarities. */
final class HeldOutDistances {
    private HeldOutDistances() {}

    static List<Pair> pairs(Data data) {
        double[] supply = shares(data.uniform(256, 0, 1));
        double[] demand = shares(data.uniform(256, 0, 1));
        double[] left = data.normal(1500, 1, 2);
        double[] right = data.normal(1500, 1, 2);
        float[] embedding = Data.floats(data.normal(768, 0, 0.5));
        float[] query = Data.floats(data.normal(384, 0, 0.05));
        float[][] documents = Data.floats(data.matrix(30, 384, 0, 0.05));
        return List.of(
                new Pair(
                        "distances: Commons Math earth mover's",
                        () -> new EarthMoversDistance().compute(supply, demand),
                        () -> cumulativeGap(supply, demand)),
                new Pair(
                        "distances: Commons Math cosine against EJML",
                        () -> new ArrayRealVector(left).cosine(new ArrayRealVector(right)),
                        () -> ejmlCosine(new DMatrixRMaj(left), new DMatrixRMaj(right))),
                new Pair(
                        "distances: Lucene float unit vector",
                        () -> VectorUtil.l2normalize(embedding.clone()),
                        () -> unit(embedding)),
                new Pair(
                        "distances: Lucene float Euclidean similarities against EJML",
                        () -> luceneSimilarities(query, documents),
                        () -> ejmlSimilarities(query, documents)));
    }

    private static double[] shares(double[] counts) {
        double total = Arrays.stream(counts).sum();
        return Data.map(counts, count -> count / total);
    }

    private static double cumulativeGap(double[] supply, double[] demand) {
        double supplied = 0;
        double demanded = 0;
        double gap = 0;
        for (int i = 0; i < supply.length; i++) {
            supplied += supply[i];
            demanded += demand[i];
            gap += Math.abs(supplied - demanded);
        }
        return gap;
    }

    private static double ejmlCosine(DMatrixRMaj left, DMatrixRMaj right) {
        return CommonOps_DDRM.dot(left, right) / (NormOps_DDRM.normF(left) * NormOps_DDRM.normF(right));
    }

    private static float[] unit(float[] vector) {
        float squares = 0;
        for (float value : vector) {
            squares += value * value;
        }
        float norm = (float) Math.sqrt(squares);
        float[] unit = new float[vector.length];
        for (int i = 0; i < unit.length; i++) {
            unit[i] = vector[i] / norm;
        }
        return unit;
    }

    private static float[] luceneSimilarities(float[] query, float[][] documents) {
        float[] scores = new float[documents.length];
        for (int i = 0; i < scores.length; i++) {
            scores[i] = VectorSimilarityFunction.EUCLIDEAN.compare(query, documents[i]);
        }
        return scores;
    }

    private static float[] ejmlSimilarities(float[] query, float[][] documents) {
        float[] scores = new float[documents.length];
        for (int i = 0; i < scores.length; i++) {
            FMatrixRMaj difference = new FMatrixRMaj(query);
            CommonOps_FDRM.subtractEquals(difference, new FMatrixRMaj(documents[i]));
            float distance = NormOps_FDRM.normF(difference);
            scores[i] = 1 / (1 + distance * distance);
        }
        return scores;
    }
}
