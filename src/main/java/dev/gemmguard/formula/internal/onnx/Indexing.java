package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators that read or write where another tensor says. */
final class Indexing {
    static final Map<String, Operator> ALL = new Operator.Table()
            .one("Where", call -> call.as(call.type(1), call.x().choose(call.input(1), call.input(2))))
            .one("Gather", call -> Moves.take(call.x(), call.integer("axis", 0), call.input(1)))
            .one(
                    "GatherElements",
                    call -> Moves.pick(call.x(), Moves.flatAlong(call.x(), call.integer("axis", 0), call.input(1))))
            .one("GatherND", call -> Moves.pick(call.x(), flat(call.x(), call.input(1), call.integer("batch_dims", 0))))
            .one(
                    "ScatterElements",
                    call -> scatter(
                            call, call.input(2), Moves.flatAlong(call.x(), call.integer("axis", 0), call.input(1))))
            .one("ScatterND", call -> scatter(call, call.input(2), flat(call.x(), call.input(1), 0)))
            .one("TensorScatter", Indexing::intoCache)
            .one("Compress", call -> {
                double[] kept = call.values(call.input(1));
                return Moves.take(
                        call.integers("axis").isPresent() ? call.x() : Moves.reshape(call.x(), -1),
                        call.integer("axis", 0),
                        Node.wholes(IntStream.range(0, kept.length).filter(at -> kept[at] != 0)));
            })
            .one("OneHot", Indexing::oneHot)
            .one("NonZero", Indexing::nonZero)
            .build();

    private Indexing() {}

    /** The last axis of the indices holds places along the axes that follow the batch's. */
    private static Node flat(Node x, Node indices, int batchAxes) {
        int given = batchAxes + indices.length();
        Node flat = Node.of(0);
        for (int axis = 0; axis < given; axis++) {
            Node places = axis < batchAxes
                    ? Moves.places(x.size(axis), axis, indices.rank())
                    : Moves.slice(indices, -1, axis - batchAxes, axis - batchAxes + 1);
            flat = flat.times(x.size(axis)).plus(places.apply(Fn.PLACE, Node.of(x.size(axis))));
        }
        List<Integer> rest = x.sizes.subList(given, x.rank());
        return Moves.reshape(
                flat.times(Moves.product(rest)).plus(Node.range(Moves.product(rest))),
                Stream.concat(Sizes.withoutLast(indices.sizes, 1).stream(), rest.stream())
                        .toList());
    }

    /** Updates of one element are applied in rounds. */
    private static Node scatter(OperatorCall call, Node given, Node flat) {
        Node x = call.x();
        String reduction = call.text("reduction", "none");
        if (reduction.equals("add")) {
            return x.plus(Moves.scatter(given, flat, x.sizes));
        }
        List<Integer> targets = call.integers(flat);
        List<int[]> rounds = new ArrayList<>();
        int[] met = new int[x.count()];
        for (int update = 0; update < targets.size(); update++) {
            int round = reduction.equals("none") ? 0 : met[targets.get(update)]++;
            if (round == rounds.size()) {
                rounds.add(new int[x.count()]);
            }
            rounds.get(round)[targets.get(update)] = update + 1;
        }
        for (int[] round : rounds) {
            Node sources = Moves.reshape(Node.wholes(IntStream.of(round)), x.sizes);
            Node updates = Moves.pick(given, sources.plus(-1).max(Node.of(0)));
            x = sources.choose(
                    switch (reduction) {
                        case "mul" -> x.times(updates);
                        case "max" -> x.max(updates);
                        case "min" -> x.min(updates);
                        default -> updates;
                    },
                    x);
        }
        return x;
    }

    /** Each batch entry's new tokens go into its cache from a place of its own on. */
    private static Node intoCache(OperatorCall call) {
        Node x = call.x();
        int axis = x.axis(call.integer("axis", -2));
        Node starts =
                Moves.reshape(call.optional(2).orElse(Node.of(0)), Moves.with(Collections.nCopies(x.rank(), 1), 0, -1));
        Node places = Moves.places(call.input(1).size(axis), axis, x.rank()).plus(starts);
        Node wrapped = call.text("mode", "linear").equals("circular")
                ? Moves.reshape(
                        Node.wholes(call.integers(places).stream().mapToInt(place -> place % x.size(axis))),
                        places.sizes)
                : places;
        return scatter(call, call.input(1), Moves.flatAlong(x, axis, Moves.expand(wrapped, call.input(1).sizes)));
    }

    private static Node oneHot(OperatorCall call) {
        int depth = call.sizes(call.input(1)).get(0);
        Node indices = Moves.unsqueeze(call.x().isWhole ? call.x() : call.x().truncated(), call.integer("axis", -1));
        Node isHot = indices.apply(Fn.PLACE, Node.of(depth))
                .equalTo(Moves.places(depth, indices.axis(call.integer("axis", -1)), indices.rank()));
        return call.as(call.type(2), Moves.pick(call.input(2), isHot));
    }

    private static Node nonZero(OperatorCall call) {
        Node x = call.x();
        double[] values = call.values(x);
        int[] found =
                IntStream.range(0, values.length).filter(at -> values[at] != 0).toArray();
        return call.as(
                ElementType.I64,
                Moves.reshape(
                        Node.wholes(IntStream.range(0, x.rank())
                                .flatMap(axis -> IntStream.of(found)
                                        .map(at -> at
                                                / Moves.product(x.sizes.subList(axis + 1, x.rank()))
                                                % x.size(axis)))),
                        x.rank(),
                        found.length));
    }
}
