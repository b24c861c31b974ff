package dev.gemmguard.code.internal.rewrite;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** What becomes of a call into code that cannot be rewritten, or must not be. */
final class OutsideCalls {
    /** These split their arguments in ways that need rounding to nearest. They count as {@link Math} does. */
    private static final Pattern FUNCTION_LIBRARIES =
            Pattern.compile("java/lang/(Strict)?Math|.*/(Fast|Accurate|Jdk)Math(Calc|LiteralArrays)?(\\$.*)?");

    private static final Pattern EXACT_FUNCTIONS = Pattern.compile(
            "abs|max|min|clamp|floor|ceil|rint|signum|copySign|scalb|ulp|next(Up|Down|After)|IEEEremainder|random");

    private static final Pattern SATURATING = Pattern.compile("(exp|expm1|sin|cos|cosh|tanh)\\(D\\)D");
    private static final Pattern DECIMAL_STEPS = Pattern.compile("add|subtract|multiply|divide|pow|sqrt");

    private static final String USE_A_LOOP = "Write it as a loop, or as a DoubleStream's sum() or average()";

    /** By the owner and the name of the method, with what to write instead. */
    private static final Map<Pattern, String> REFUSED = Map.of(
            Pattern.compile("java/util/DoubleSummaryStatistics\\.get(Sum|Average)"),
            USE_A_LOOP,
            Pattern.compile("java/util/stream/Collectors\\.(summing|averaging)Double"),
            USE_A_LOOP,
            Pattern.compile("java/util/concurrent/atomic/DoubleAdder\\.add"),
            USE_A_LOOP,
            Pattern.compile(
                    "jdk/incubator/vector/(Float|Double)Vector\\.(add|sub|mul|div|fma|sqrt|pow|lanewise|reduceLanes)"),
            "The Vector API suits the kernel; write the plain version with scalars",
            Pattern.compile(
                    "java/awt/geom/.*\\.(transform|deltaTransform|concatenate|createInverse|getDeterminant|distance|pt).*"),
            "Write that arithmetic out",
            Pattern.compile("java/lang/(System|Runtime)\\.load(Library)?|java/lang/foreign/Linker\\.downcallHandle"),
            "Native code suits the kernel; write the plain version in Java");

    enum Kind {
        /** It does no arithmetic of its own, or its code is rewritten. */
        UNCHANGED,
        /** Its result gets a library function's error. */
        FUNCTION,
        /** The same, for a function that may round to 1 or -1. */
        SATURATING,
        /** {@code Double.sum} or {@code Float.sum}. */
        ADDITION,
        /** {@link RandomRounding} has a method of the same name. */
        STREAM,
        DECIMAL,
        REFUSED
    }

    private OutsideCalls() {}

    static boolean isFunctionLibrary(String owner) {
        return FUNCTION_LIBRARIES.matcher(owner).matches();
    }

    static Kind of(String owner, String name, String descriptor) {
        boolean isReal = descriptor.endsWith(")D") || descriptor.endsWith(")F");
        if (isFunctionLibrary(owner) && SATURATING.matcher(name + descriptor).matches()) {
            return Kind.SATURATING;
        } else if (isReal && isFunctionLibrary(owner)) {
            return EXACT_FUNCTIONS.matcher(name).matches() ? Kind.UNCHANGED : Kind.FUNCTION;
        } else if (!owner.startsWith("java/") && !owner.startsWith("jdk/")) {
            return Kind.UNCHANGED;
        } else if (isReal
                && name.equals("sum")
                && (owner.equals("java/lang/Double") || owner.equals("java/lang/Float"))) {
            return Kind.ADDITION;
        } else if (owner.equals("java/util/stream/DoubleStream") && (name.equals("sum") || name.equals("average"))) {
            return Kind.STREAM;
        } else if (owner.equals("java/math/BigDecimal")
                && DECIMAL_STEPS.matcher(name).matches()) {
            return Kind.DECIMAL;
        }
        return advice(owner, name).isPresent() ? Kind.REFUSED : Kind.UNCHANGED;
    }

    static Optional<String> advice(String owner, String name) {
        return REFUSED.entrySet().stream()
                .filter(each -> each.getKey().matcher(owner + "." + name).matches())
                .map(Map.Entry::getValue)
                .findFirst();
    }
}
