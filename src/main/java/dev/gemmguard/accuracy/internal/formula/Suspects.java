package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.Coarser;
import dev.gemmguard.accuracy.internal.model.Hypothesis;
import dev.gemmguard.accuracy.internal.model.OwnCauses;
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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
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

    /** No suspect has to explain more than this, however few the errors are. */
    private static final double NEARLY_ALL = 0.99;

    /** A step's distinct values are counted up to here. With more, chance explains less than a rounding must anyway. */
    private static final int MANY_VALUES = 32;

    /** TF32 and BF16, which lead the list of coarser modes. */
    private static final int COMMONEST_MODES = 2;

    /** How many running sums a narrow sum is tried with. */
    private static final List<Integer> LANES = List.of(1, 8, 32);

    /** The lengths of the vectors whose remainder a loop may leave out. */
    private static final List<Integer> VECTORS = List.of(4, 8, 16, 32, 64, 128, 256);

    /** A change to some steps, the share of the squared error that it must explain, and the words for it. */
    private record Suspect(List<Node> at, UnaryOperator<Node> change, double share, Naming naming) {}

    private interface Naming {
        Hypothesis of(String place, Supplier<double[]> results);
    }

    private final Trials trials;
    private final Recipe mode;
    private final double independent;
    private final List<FloatFormat> narrow;
    private final WrittenSteps parts;

    Suspects(Trials trials, Recipe mode, double independent) {
        this.trials = trials;
        this.mode = mode;
        this.independent = independent;
        parts = new WrittenSteps(trials.steps);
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

    OwnCauses causes() {
        FittedSuspects fitted = new FittedSuspects(trials, parts);
        Supplier<Stream<Hypothesis>> changedSteps = () -> Stream.of(
                        everywhere().map(this::atAllItsSteps),
                        new CodeSuspects(trials).all().map(this::beyondChance),
                        likeliest().map(this::atOneStep),
                        storage().map(this::atAllItsSteps))
                .flatMap(each -> each);
        Supplier<Stream<Hypothesis>> otherConstants =
                () -> Stream.concat(fitted.constants(), new WeightSuspects(trials, narrow, independent).all())
                        .map(this::beyondChance);
        Supplier<Stream<Hypothesis>> formsThatCancel =
                () -> Stream.concat(OnePass.suspects(trials, mode), fitted.cancellations())
                        .map(this::beyondChance);
        return new OwnCauses(List.of(this::atLikeliestProduct, changedSteps, otherConstants), formsThatCancel);
    }

    /** One product in TF32 or BF16 is the commonest cause in a large model. If the errors point to one, it is tried first. */
    private Stream<Hypothesis> atLikeliestProduct() {
        List<Node> products = steps(node -> node.op instanceof Op.Product);
        if (products.size() < 2 || trials.canRunAll(trials.steps.size())) {
            return Stream.empty();
        }
        for (Recipe ran : coarser().limit(COMMONEST_MODES).toList()) {
            Optional<Suspect> found = products.parallelStream()
                    .map(product -> inMode(product, ran))
                    .filter(suspect -> agreement(suspect).fitsAll())
                    .findFirst();
            if (found.isPresent()) {
                return roundingsAt(found.get().at().get(0)).map(this::atOneStep);
            }
        }
        return Stream.empty();
    }

    /** The modes of a product, and the formats of its operands, that could have made all the errors. */
    private Stream<Suspect> roundingsAt(Node product) {
        Stream<Suspect> ofOperands = product.args.stream().map(Node::origin).flatMap(this::narrowValues);
        return Stream.concat(coarserProducts(product), ofOperands)
                .filter(suspect -> agreement(suspect).fitsAll());
    }

    private Trials.Agreement agreement(Suspect suspect) {
        return trials.agreement(suspect.at().get(0), suspect.change());
    }

    /** Raises the share that a hypothesis must explain to more than a wrong one could by chance. */
    private Hypothesis beyondChance(Hypothesis hypothesis) {
        return hypothesis.at(hypothesis.step(), Math.max(hypothesis.leastShare(), shareByChance(independent)));
    }

    private static double shareByChance(double errors) {
        return shareByChance(errors, CHANCE);
    }

    /** What a prediction with no bearing on so many independent errors explains of them, with the given chance. */
    static double shareByChance(double errors, double chance) {
        return Math.min(NEARLY_ALL, 1 - Math.pow(chance, 2 / errors));
    }

    /** An arithmetic is then that of the whole kernel. A fault has a step only if there is just one that it can happen at. */
    private Hypothesis atAllItsSteps(Suspect suspect) {
        Optional<String> onlyStep =
                suspect.at().size() == 1 ? Optional.of(suspect.at().get(0).toString()) : Optional.empty();
        Hypothesis named = hypothesis(suspect, onlyStep.orElse(""));
        return beyondChance(named.at(named.isArithmetic() ? Optional.empty() : onlyStep, suspect.share()));
    }

    private Hypothesis atOneStep(Suspect suspect) {
        Node step = suspect.at().get(0);
        // Rounding a few shared values, such as scales, shifts many results alike. So do faults of every other kind.
        double share = suspect.share() < Hypothesis.REPRODUCED
                ? Math.max(suspect.share(), shareByChance(distinctValues(step)))
                : suspect.share();
        return beyondChance(hypothesis(suspect, step.toString()).at(Optional.of(step.toString()), share));
    }

    private Hypothesis hypothesis(Suspect suspect, String place) {
        return suspect.naming().of(place, () -> trials.predict(suspect.at(), suspect.change()));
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
                && !node.op.isFixed()
                && !(node.op instanceof Op.Apply apply && apply.function().kind == Fn.Kind.EXACT);
    }

    /** Changes that are made at every step where they can happen. */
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
        Stream<Suspect> mistakes = steps(node -> node.op instanceof Op.Mistake).stream()
                .collect(Collectors.groupingBy(node -> node.op, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(Suspects::mistake);
        return Stream.of(mistakes, ofProducts, ofResult, truncatedResult(), ignoredMasks())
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

    private static Suspect mistake(List<Node> at) {
        Op.Mistake mistake = (Op.Mistake) at.get(0).op;
        return new Suspect(
                at,
                node -> node.args.get(1),
                Hypothesis.REPRODUCED,
                (place, results) -> Hypothesis.fault(
                        mistake.what(),
                        at.size() > 1 || at.get(0).label().isEmpty() ? "" : ", in " + place,
                        mistake.advice(),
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

    /** For each kind of change at one step, those that go along best with the errors. */
    private Stream<Suspect> likeliest() {
        // A product in TF32 and its operand stored in FP16 give the same where the weights have few bits.
        // The first is the commoner, so coarser products come first.
        List<Function<Node, Stream<Suspect>>> kinds = List.of(this::coarserProducts, this::narrowValues, this::faults);
        return kinds.stream()
                .map(kind -> steps(node -> true).stream().flatMap(kind).toList())
                .flatMap(suspects ->
                        trials.likeliest(suspects, suspect -> agreement(suspect).ofItsOwnSize(independent)));
    }

    private Stream<Suspect> coarserProducts(Node node) {
        return node.op instanceof Op.Product ? coarser().map(ran -> inMode(node, ran)) : Stream.empty();
    }

    private static Suspect inMode(Node product, Recipe ran) {
        return new Suspect(
                List.of(product),
                step -> Reruns.inMode(step, ran, operand -> true),
                SHARE_OF_ROUNDING,
                (place, results) -> Hypothesis.arithmetic(ran, " in " + place, results));
    }

    private Stream<Suspect> narrowValues(Node node) {
        Stream<Suspect> stored =
                computes(node) ? narrow.stream().map(format -> storedIn(node, format)) : Stream.empty();
        return node.op instanceof Op.Sum sum ? Stream.concat(stored, narrowSums(node, sum)) : stored;
    }

    private Suspect storedIn(Node node, FloatFormat format) {
        return new Suspect(
                List.of(node),
                step -> step.rounded(format),
                SHARE_OF_ROUNDING,
                (place, results) -> Hypothesis.fault(
                        "a value stored in " + format,
                        ": " + place,
                        "Keep it in " + mode.stepFormat() + ", or declare that rounding.",
                        results));
    }

    /** Changes whose effect is known in full, unlike a rounding's. */
    private Stream<Suspect> faults(Node node) {
        if (node.op instanceof Op.Mistake) {
            return Stream.of(mistake(List.of(node)));
        }
        if (node.op instanceof Op.Product) {
            return Stream.concat(Stream.of(transposedOperand(node)), tails(node));
        }
        if (node.op instanceof Op.Sum) {
            return tails(node);
        }
        return node.op instanceof Op.Apply ? leftOut(node) : Stream.empty();
    }

    private static Suspect transposedOperand(Node node) {
        Node b = node.args.get(1);
        List<Integer> swapped = Sizes.followedBy(Sizes.withoutLast(b.sizes, 2), b.length(), b.size(-2));
        return fault(
                node,
                product -> product.args.get(0).matmul(Moves.transpose(Moves.reshape(b, swapped))),
                "a transposed operand",
                "Check which way round the weight is stored.");
    }

    /** A step replaced by one of its arguments. A step with a number among them is left to {@link FittedSuspects}. */
    private Stream<Suspect> leftOut(Node node) {
        boolean repeatsArgument = Set.copyOf(node.args).size() < node.args.size();
        if (repeatsArgument || node.args.stream().anyMatch(arg -> arg.number().isPresent())) {
            return Stream.empty();
        }
        return node.args.stream()
                .filter(arg -> arg.sizes.equals(node.sizes) && !arg.isWhole)
                .map(arg -> replacedBy(node, arg));
    }

    private Suspect replacedBy(Node node, Node arg) {
        if (parts.isInside(node)) {
            return fault(
                    node,
                    step -> arg,
                    "a part of an operator left out",
                    "Check that the kernel does all that this operator does, with the same options.");
        }
        return fault(node, step -> arg, "a step left out", "Check that the kernel has that step.");
    }

    private static Suspect fault(Node node, UnaryOperator<Node> change, String what, String advice) {
        return new Suspect(
                List.of(node),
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
        return IntStream.concat(IntStream.of(1), VECTORS.stream().mapToInt(length -> k % length))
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
