package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Tiles;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What may have gone wrong in a formula's kernel, as changes to the formula. */
final class Suspects {
    /** Large enough for some dozens of rows. */
    private static final int TILE = 1 << 17;

    /** A tile keeps at least so many elements of a result that is far smaller than the steps before it. */
    private static final double FEWEST_ELEMENTS = 256;

    /** A rounding is predicted only in part, because a kernel's own errors tip some values the other way. */
    private static final double SHARE_OF_ROUNDING = 0.5;

    /** Where every step rounds, only the weights' and the inputs' roundings can be predicted at all. */
    private static final double SHARE_OF_ALL = 0.25;

    /** How often a wrong suspect may explain enough by chance, which it does the more easily the fewer independent errors there are. */
    private static final double CHANCE = 1e-4;

    private static final double NEARLY_ALL = 0.99;

    /** From so many on, chance explains less than a rounding must. */
    private static final int MANY_VALUES = 32;

    private static final List<Integer> LANES = List.of(1, 8, 32);

    /** A change, and the words for it, given where it happened. */
    private record Suspect(List<Node> at, UnaryOperator<Node> change, double share, Naming naming) {}

    private interface Naming {
        Hypothesis of(String place, Supplier<double[]> results);
    }

    private final Trials trials;
    private final Recipe mode;
    private final double independent;
    private final List<FloatFormat> narrow;
    private final Parts parts;

    Suspects(Trials trials, Recipe mode, double independent) {
        this.trials = trials;
        this.mode = mode;
        this.independent = independent;
        parts = new Parts(trials.steps);
        narrow = Stream.of(FloatFormat.BF16, FloatFormat.FP16, FloatFormat.FP32)
                .filter(format -> !format.holds(mode.stepFormat()))
                .toList();
    }

    static Tiles tiles(Node root) {
        int largest = Graph.steps(List.of(root)).stream()
                .filter(node -> !node.args.isEmpty())
                .mapToInt(Node::count)
                .max()
                .orElse(0);
        return new Tiles(List.of(root), (int) Math.max(TILE, FEWEST_ELEMENTS * largest / root.count()));
    }

    List<Supplier<Stream<Hypothesis>>> rounds() {

        FittedSuspects fitted = new FittedSuspects(trials, parts);
        return List.of(
                () -> Stream.of(
                                everywhere().map(suspect -> run(suspect, false)),
                                new CodeSuspects(trials).all().map(this::wary),
                                likeliest().map(suspect -> run(suspect, true)),
                                storage().map(suspect -> run(suspect, false)))
                        .flatMap(each -> each),
                () -> fitted.constants().map(this::wary),
                () -> Stream.concat(OnePass.suspects(trials, mode), fitted.cancellations())
                        .map(this::wary));
    }

    private Hypothesis wary(Hypothesis hypothesis) {
        return hypothesis.at(hypothesis.step(), Math.max(hypothesis.leastShare(), beyondChance(independent)));
    }

    private static double beyondChance(double errors) {
        return Math.min(NEARLY_ALL, 1 - Math.pow(CHANCE, 2 / errors));
    }

    private Hypothesis run(Suspect suspect, boolean isOneStep) {
        Optional<String> step = isOneStep || suspect.at().size() == 1
                ? Optional.of(suspect.at().get(0).toString())
                : Optional.empty();
        Hypothesis named = suspect.naming().of(step.orElse(""), () -> trials.predict(suspect.at(), suspect.change()));
        // Rounding a few shared values, such as scales, shifts many results alike. So do faults of every other kind.
        double share = isOneStep && suspect.share() < Hypothesis.REPRODUCED
                ? Math.max(
                        suspect.share(),
                        beyondChance(distinctValues(suspect.at().get(0))))
                : suspect.share();
        return wary(named.at(isOneStep || !named.isArithmetic() ? step : Optional.empty(), share));
    }

    private int distinctValues(Node step) {
        return (int) IntStream.range(0, step.count())
                .mapToDouble(trials.values(step)::at)
                .distinct()
                .limit(MANY_VALUES)
                .count();
    }

    private List<Node> steps(Predicate<Node> wanted) {
        return trials.steps.stream()
                .filter(node -> !node.isWhole && wanted.test(node))
                .toList();
    }

    private static boolean computes(Node node) {
        return !node.op.onlyMoves()
                && !(node.op instanceof Op.Constant)
                && !(node.op instanceof Op.Apply apply && apply.function().kind == Fn.Kind.EXACT);
    }

    /** The same at every step that it can happen at. */
    private Stream<Suspect> everywhere() {
        List<Node> products = steps(node -> node.op instanceof Op.Product);

        Set<Node> given = new HashSet<>();
        trials.steps.stream()
                .filter(node -> node.args.isEmpty() || (node.op.onlyMoves() && given.containsAll(node.needs())))
                .forEachOrdered(given::add);
        Stream<Suspect> ofProducts = products.size() < 2
                ? Stream.empty()
                : coarser()
                        .flatMap(ran -> Stream.<Predicate<Node>>of(operand -> true, given::contains)
                                .map(rounds -> new Suspect(
                                        products,
                                        node -> Reruns.inMode(node, ran, rounds),
                                        SHARE_OF_ALL,
                                        arithmetic(ran))));
        Stream<Suspect> ofResult = narrow.stream()
                .map(format -> new Suspect(
                        List.of(trials.root),
                        node -> node.rounded(format),
                        SHARE_OF_ROUNDING,
                        arithmetic(mode.withOutput(format))));
        Stream<Suspect> slips = steps(node -> node.op instanceof Op.Slip).stream()
                .collect(Collectors.groupingBy(node -> node.op, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(Suspects::slip);
        return Stream.of(slips, ofProducts, ofResult, truncatedResult(), ignoredMasks())
                .flatMap(each -> each);
    }

    private Stream<Suspect> truncatedResult() {
        return FinalStore.of(trials.root, mode).stream()
                .map(format -> new Suspect(
                        List.of(trials.root),
                        node -> node.then(new Op.Rounded(format, Rounding.TRUNCATE)),
                        Hypothesis.REPRODUCED,
                        (place, results) -> Hypothesis.fault(
                                "a result that is truncated to " + format, "Round it to nearest.", results)));
    }

    /** A mask's effect is far from linear, so the ranking of single steps cannot find it. */
    private Stream<Suspect> ignoredMasks() {
        List<Node> masked = steps(node -> node.op.equals(new Op.Apply(Fn.ADD))
                && node.args.get(0).sizes.equals(node.sizes)
                && node.args.get(1).count() < node.count()
                && trials.isMask(node.args.get(1)));
        return masked.stream()
                .limit(1)
                .map(first -> new Suspect(
                        masked,
                        node -> node.args.get(0),
                        Hypothesis.REPRODUCED,
                        (place, results) -> Hypothesis.fault(
                                "a mask that is ignored", "Check that the mask reaches the scores.", results)));
    }

    /** These come after the single steps, which say more where they fit as well. */
    private Stream<Suspect> storage() {
        List<Node> ends = steps(node -> node.op instanceof Op.Input || node.equals(trials.root));
        return narrow.stream()
                .flatMap(format -> Stream.of(
                        new Suspect(
                                ends,
                                node -> node.rounded(format),
                                SHARE_OF_ALL,
                                (place, results) -> Hypothesis.fault(
                                        "inputs and results stored in " + format,
                                        "Hand the inputs over as the kernel gets them, and declare +out=" + format
                                                + ".",
                                        results)),
                        new Suspect(
                                steps(Suspects::computes),
                                node -> node.rounded(format),
                                SHARE_OF_ALL,
                                arithmetic(mode.withSteps(format)))));
    }

    private static Suspect slip(List<Node> at) {
        Op.Slip slip = (Op.Slip) at.get(0).op;
        return new Suspect(
                at,
                node -> node.args.get(1),
                Hypothesis.REPRODUCED,
                (place, results) -> Hypothesis.fault(
                        slip.what(),
                        at.size() > 1 || at.get(0).label().isEmpty() ? "" : ", in " + place,
                        slip.advice(),
                        results));
    }

    private static Naming arithmetic(Recipe ran) {
        return (place, results) -> Hypothesis.arithmetic(ran, "", results);
    }

    private Stream<Recipe> coarser() {
        return Stream.concat(
                        Stream.of("tf32", "bf16", "fp16", "bf16-out16", "fp16-out16", "fp32")
                                .map(Presets::named),
                        Stream.of(Coarser.rounded(Presets.TF32, Rounding.TRUNCATE)))
                .filter(ran -> !ran.a().isAtLeast(mode.a()) || !ran.b().isAtLeast(mode.b()));
    }

    /** Of the coarser products, the narrow values and the mistakes at one step, those that go along best with the errors. */
    private Stream<Suspect> likeliest() {
        // A product in TF32 and its operand stored in FP16 give the same where the weights have few bits. The first is
        // the commoner.
        return steps(node -> true).stream()
                .flatMap(this::at)
                .collect(Collectors.groupingBy(
                        suspect -> suspect.share() == Hypothesis.REPRODUCED
                                ? 2
                                : suspect.naming()
                                                .of("", () -> trials.references)
                                                .isArithmetic()
                                        ? 0
                                        : 1,
                        TreeMap::new,
                        Collectors.toList()))
                .values()
                .stream()
                .flatMap(kind -> trials.likeliest(
                        kind,
                        suspect -> trials.agreement(suspect.at().get(0), suspect.change())
                                .ofItsOwnSize(independent)));
    }

    private Stream<Suspect> at(Node node) {
        List<Node> at = List.of(node);
        List<Suspect> all = new ArrayList<>();
        if (node.op instanceof Op.Slip) {
            all.add(slip(at));
        }
        if (node.op instanceof Op.Product) {
            coarser()
                    .forEach(ran -> all.add(new Suspect(
                            at,
                            product -> Reruns.inMode(product, ran, operand -> true),
                            SHARE_OF_ROUNDING,
                            (place, results) -> Hypothesis.arithmetic(ran, " in " + place, results))));
            Node b = node.args.get(1);
            all.add(fault(
                    at,
                    product -> product.args
                            .get(0)
                            .matmul(Moves.transpose(Moves.reshape(
                                    b, Sizes.followedBy(Sizes.withoutLast(b.sizes, 2), b.length(), b.size(-2))))),
                    "a transposed operand",
                    "Check which way round the weight is stored."));
        }
        if (computes(node)) {
            narrow.forEach(format -> all.add(new Suspect(
                    at,
                    step -> step.rounded(format),
                    SHARE_OF_ROUNDING,
                    (place, results) -> Hypothesis.fault(
                            "a value stored in " + format,
                            ": " + place,
                            "Keep it in " + mode.stepFormat() + ", or declare that rounding.",
                            results))));
        }
        if (node.op instanceof Op.Sum sum) {
            narrowSums(node, sum).forEach(all::add);
        }
        if (node.op instanceof Op.Sum || node.op instanceof Op.Product) {
            tails(node).forEach(all::add);
        }
        if (node.op instanceof Op.Apply
                && Set.copyOf(node.args).size() == node.args.size()
                && node.args.stream().allMatch(arg -> arg.number().isEmpty())) {
            node.args.stream()
                    .filter(arg -> arg.sizes.equals(node.sizes) && !arg.isWhole)
                    .forEach(arg -> all.add(
                            parts.isInside(node)
                                    ? fault(
                                            at,
                                            step -> arg,
                                            "a part of an operator left out",
                                            "Check that the kernel does all that this operator does, with the same options.")
                                    : fault(
                                            at,
                                            step -> arg,
                                            "a step left out",
                                            "Check that the kernel has that step.")));
        }
        return all.stream();
    }

    private static Suspect fault(List<Node> at, UnaryOperator<Node> change, String what, String advice) {
        return new Suspect(
                at,
                change,
                Hypothesis.REPRODUCED,
                (place, results) -> Hypothesis.fault(what, ": " + place, advice, results));
    }

    private Stream<Suspect> narrowSums(Node node, Op.Sum sum) {
        Node terms = node.args.get(0);
        return narrow.stream()
                .flatMap(format -> LANES.stream()
                        .filter(lanes -> lanes < terms.length())
                        .flatMap(lanes ->
                                Stream.of(terms, terms.rounded(format)).map(added -> added.sumIn(format, lanes)))
                        .map(total -> new Suspect(
                                List.of(node),
                                step -> total.div(sum.isMean() ? terms.length() : 1),
                                SHARE_OF_ROUNDING,
                                (place, results) -> Hypothesis.fault(
                                        "a sum in " + format,
                                        ": " + place,
                                        "Add in " + mode.storage() + ".",
                                        results))));
    }

    /** A loop that stops early leaves out one term, or what remains after the last whole vector. */
    private static Stream<Suspect> tails(Node node) {
        int k = Graph.terms(node);
        return IntStream.concat(IntStream.of(1), IntStream.rangeClosed(2, 8).map(power -> k % (1 << power)))
                .filter(count -> count > 0 && count < k)
                .distinct()
                .mapToObj(count -> {
                    Node last = Moves.slice(node.args.get(0), -1, k - count, k);
                    Node tail = node.op instanceof Op.Sum sum
                            ? last.sum().div(sum.isMean() ? k : 1)
                            : last.matmul(Moves.slice(node.args.get(1), -2, k - count, k));
                    return new Suspect(
                            List.of(node),
                            step -> step.minus(tail),
                            Hypothesis.REPRODUCED,
                            (place, results) -> Hypothesis.fault(
                                    "a sum that leaves out its last terms",
                                    ", " + count + " of " + k + ": " + place,
                                    "Check how the loop handles what is left after the last whole vector.",
                                    results));
                });
    }
}
