package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * In a deep quantised model, one flipped code tips others, until two right engines share few roundings. Each is then as near
 * to the model with unrounded activations as to the other. That model is the reference here, and its codes are noise.
 */
final class CodesAsNoise {
    private CodesAsNoise() {}

    /** Empty if the result quantises nothing that depends on an input. */
    static Optional<Node> of(Node root) {
        Set<Node> varying = new HashSet<>();
        Graph.steps(List.of(root)).stream()
                .filter(node ->
                        node.op instanceof Op.Input || node.needs().stream().anyMatch(varying::contains))
                .forEachOrdered(varying::add);
        Node changed = Graph.rewrite(List.of(root), (original, node) -> {
                    // A lone code is a zero point, which must stay whole.
                    if (node.op instanceof Op.Codes && varying.contains(original) && node.count() > 1) {
                        return node.args.get(0).args.get(0).real().then(new Op.Codes(true));
                    }
                    return hasBecomeReal(original, node) ? new Node(node.op, node.args, node.sizes, false) : node;
                })
                .get(0);
        return Optional.of(changed).filter(node -> !node.equals(root));
    }

    private static boolean hasBecomeReal(Node original, Node node) {
        return node.isWhole
                && !Jumps.areAt(node)
                && IntStream.range(0, node.args.size())
                        .anyMatch(arg -> original.args.get(arg).isWhole && !node.args.get(arg).isWhole);
    }
}
