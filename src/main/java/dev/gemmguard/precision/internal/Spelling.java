package dev.gemmguard.precision.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Function;

/** The text form of a {@link Recipe}: a preset, followed by any number of {@code +key=value}. */
final class Spelling {
    /** A key with what it sets, and its value where a recipe differs from its preset in it. */
    private record Key(String name, BiFunction<Recipe, String, Recipe> set, Function<Recipe, String> get) {}

    private static final List<Key> KEYS = List.of(
            new Key(
                    "in",
                    (to, value) -> to.withInputs(input(to, value), input(to, value)),
                    of -> of.a().equals(of.b()) && !of.decoding().pairsAsGgml() ? spell(of.a()) : ""),
            new Key("a", Spelling::withA, of -> of.decoding().pairsAsGgml() ? Decoding.GGML : spell(of.a())),
            new Key("b", (to, value) -> to.withInputs(to.a(), input(to, value)), of -> spell(of.b())),
            new Key(
                    "round",
                    (to, value) -> to.withRound(Optional.of(
                            Names.find("rounding", value, List.of(Rounding.values()), each -> each.spelling))),
                    of -> of.round().map(rounding -> rounding.spelling).orElse("")),
            new Key(
                    "acc",
                    (to, value) -> to.withSums(accumulator(to, format(value)), to.promote(), to.partials()),
                    of -> of.accumulator().equals(Accumulator.FP8)
                            ? ""
                            : of.accumulator().format().toString()),
            new Key(
                    "partials",
                    (to, value) -> to.withSums(to.accumulator(), to.promote(), Optional.of(format(value))),
                    of -> of.partials().map(FloatFormat::toString).orElse("")),
            new Key(
                    "promote",
                    (to, value) -> to.withSums(to.accumulator(), count(value), to.partials()),
                    of -> of.promote() == 0 ? "" : Integer.toString(of.promote())),
            new Key(
                    "steps",
                    (to, value) -> to.withSteps(format(value)),
                    of -> of.steps().format().map(FloatFormat::toString).orElse("")),
            new Key(
                    "functions",
                    (to, value) -> to.withSteps(new OtherSteps(to.steps().format(), bits(value))),
                    of -> of.steps().functionBits() == 0
                            ? ""
                            : Integer.toString(of.steps().functionBits())),
            new Key(
                    "out",
                    (to, value) -> to.withOutput(format(value)),
                    of -> of.output().toString()),
            new Key(
                    "scores",
                    (to, value) -> to.withScores(format(value)),
                    of -> of.scores().map(FloatFormat::toString).orElse("")),
            new Key(
                    "algorithm",
                    (to, value) -> to.withAlgorithm(
                            Names.find("algorithm", value, List.of(Recipe.Algorithm.values()), Object::toString)),
                    of -> of.algorithm().toString()),
            new Key(
                    "cache",
                    Spelling::withCache,
                    of -> of.decoding().cache().equals(Input.EXACT)
                            ? ""
                            : spell(of.decoding().cache())));

    private static final Map<Recipe, Recipe> SIMPLEST = new ConcurrentHashMap<>();

    private Spelling() {}

    static Recipe parse(String text) {
        String[] parts = text.replaceFirst("(?i)^\\s*fp8[-_](e4m3|e5m2)fnuz", "fp8-$1+in=$1fnuz")
                .split("\\+", -1);
        Recipe recipe = Presets.named(parts[0].replaceAll("\\h", " "));
        Set<String> seen = new HashSet<>();
        try {
            for (String part : List.of(parts).subList(1, parts.length)) {
                String[] pair = part.replaceAll("\\h", " ").split("=", 2);
                Key key = Names.find("key", pair[0].strip(), KEYS, Key::name);
                if (pair.length < 2) {
                    throw new GemmGuardException(key.name() + " needs a value, as in +b=bf16");
                }
                for (String set : key.name().equals("in") ? List.of("a", "b") : List.of(key.name())) {
                    if (!seen.add(set)) {
                        throw new GemmGuardException(set + " is set twice");
                    }
                }
                recipe = key.set().apply(recipe, pair[1].strip());
            }
        } catch (GemmGuardException e) {
            throw new GemmGuardException("mode " + Text.quote(text) + ": " + e.getMessage(), e);
        }
        Recipe parsed = recipe;
        return Presets.ALL.stream()
                .filter(preset -> !parsed.isInteger()
                        && preset.isWide() == parsed.isWide()
                        && parsed.from(preset).equals(preset))
                .findFirst()
                .orElse(parsed);
    }

    private static Recipe withA(Recipe to, String value) {
        return value.equalsIgnoreCase(Decoding.GGML)
                ? to.withDecoding(new Decoding(true, to.decoding().cache()))
                : to.withInputs(input(to, value), to.b());
    }

    private static Recipe withCache(Recipe to, String value) {
        Input cache = input(to, value);
        boolean keepsAll = !cache.isQuantised() && cache.format().holds(to.storage());
        return to.withDecoding(new Decoding(to.decoding().pairsAsGgml(), keepsAll ? Input.EXACT : cache));
    }

    private static FloatFormat format(String name) {
        return Names.find("format", name, List.of(FloatFormat.values()), FloatFormat::toString);
    }

    private static Input input(Recipe to, String name) {
        Input input = Input.parse(name);
        return input.isQuantised() ? input : to.handedOver(input);
    }

    private static String spell(Input input) {
        return input.scheme()
                .map(Scheme::toString)
                .orElse(input.terms() == 1 ? input.format().toString() : "");
    }

    /** A tensor core's float32 accumulator truncates, whichever preset asks for it. */
    private static Accumulator accumulator(Recipe of, FloatFormat format) {
        return format == FloatFormat.FP32 && of.usesTensorCores()
                ? Accumulator.TENSOR_CORE
                : Accumulator.nearest(format);
    }

    private static int count(String value) {
        if (!value.matches("[1-9]\\d{0,8}")) {
            throw new GemmGuardException("promote takes a count of products, such as 128, not " + Text.quote(value));
        }
        return Integer.parseInt(value);
    }

    private static int bits(String value) {
        if (!value.matches("[2-9]|[1-4]\\d")) {
            throw new GemmGuardException(
                    "functions takes the bits that they keep, from 2 to 49, not " + Text.quote(value));
        }
        return Integer.parseInt(value);
    }

    static String of(Recipe recipe) {
        StringBuilder text = new StringBuilder(recipe.preset());
        Recipe spelt = recipe.base();
        for (Key key : KEYS) {
            String value = key.get().apply(recipe);
            if (!value.isEmpty() && !value.equals(key.get().apply(spelt))) {
                text.append('+').append(key.name()).append('=').append(value);
                spelt = key.set().apply(spelt, value);
            }
        }
        return text.toString();
    }

    /** The tightest spelling that still covers the recipe. An accumulator that is not seen to truncate may yet do so. */
    static Recipe simplest(Recipe recipe) {
        return recipe.isInteger() ? recipe : SIMPLEST.computeIfAbsent(recipe, Spelling::search);
    }

    private static Recipe search(Recipe recipe) {
        return Presets.ALL.stream()
                .filter(preset -> preset.isWide() == recipe.isWide())
                .map(preset -> parse(of(recipe.from(preset))))
                .filter(spelt ->
                        spelt.a().equals(recipe.a()) && spelt.b().equals(recipe.b()) && recipe.isAtLeast(spelt))
                .min(Comparator.<Recipe>comparingInt(
                                spelt -> -spelt.accumulator().bits())
                        .thenComparing(spelt ->
                                recipe.quantises() && !spelt.accumulator().equals(recipe.accumulator()))
                        .thenComparing(spelt -> !List.of(spelt.a(), spelt.b())
                                .contains(spelt.base().a()))
                        .thenComparing(spelt -> !spelt.a().equals(spelt.b())
                                && !spelt.accumulator().equals(recipe.accumulator()))
                        .thenComparingInt(spelt -> of(spelt).split("\\+", -1).length)
                        .thenComparing(spelt -> !spelt.accumulator().equals(recipe.accumulator())))
                .orElse(recipe);
    }
}
