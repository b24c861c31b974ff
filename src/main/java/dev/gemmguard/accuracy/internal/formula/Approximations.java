package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A declared approximation is a largest error. No element may have more than all of them at their worst, and its roundings. */
final class Approximations {
    /** Once so many elements are over their cap, more of them cannot change the verdict. */
    private static final int ENOUGH = 1 << 12;

    /** For the elements that are over their cap, the deviation whose limit is that cap. */
    private final Map<Integer, Double> caps = new HashMap<>();

    Approximations(Comparison given) {
        if (Graph.steps(List.of(given.root)).stream().noneMatch(node -> node.op instanceof Op.Within)) {
            return;
        }
        double[] radii = WorstErrors.of(given.evaluation, given.root);
        Node exact = Graph.rewrite(
                        List.of(given.root), (original, node) -> node.op instanceof Op.Within ? node.args.get(0) : node)
                .get(0);
        Comparison ofRoundings = given.with(exact);
        for (int index = 0; index < radii.length && caps.size() < ENOUGH; index++) {
            double beyond = given.error(index) - radii[index];
            if (Double.isFinite(beyond)
                    && beyond > ofRoundings.allowed(index, ofRoundings.scales.deviations[index])
                    && beyond > ofRoundings.allowed(index, ofRoundings.likelyDeviation(index))) {
                caps.put(index, radii[index] / given.limit + ofRoundings.likelyDeviation(index));
            }
        }
    }

    double capped(int index, double deviation) {
        return caps.isEmpty() ? deviation : Math.min(deviation, caps.getOrDefault(index, deviation));
    }
}
