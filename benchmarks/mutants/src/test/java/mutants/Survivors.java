package mutants;

import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/**
 * Lists the mutants that PIT could not kill, each with how far it can differ from its kernel. That is measured on random inputs,
 * without GemmGuard, in roundoffs of the row's largest result.
 */
public final class Survivors {
    private static final int INPUTS = 20_000;

    private record Difference(double roundoffs, String input) {}

    private Survivors() {}

    /** Takes the folder of PIT's report. */
    public static void main(String[] arguments) throws Exception {
        Path report = Path.of(arguments[0]);
        NodeList all = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(report.resolve("mutations.xml").toFile())
                .getElementsByTagName("mutation");
        Map<String, Integer> counts = new TreeMap<>();
        for (int at = 0; at < all.getLength(); at++) {
            Element mutant = (Element) all.item(at);
            counts.merge(mutant.getAttribute("status"), 1, Integer::sum);
            if (mutant.getAttribute("detected").equals("false")) {
                String name = text(mutant, "mutatedClass");
                Difference worst = difference(kernel(Class.forName(name)), kernel(load(report, mutant, name)));
                System.out.printf(
                        "%s:%s %s: %.3g roundoffs %s%n",
                        text(mutant, "sourceFile"),
                        text(mutant, "lineNumber"),
                        text(mutant, "description"),
                        worst.roundoffs(),
                        worst.input());
            }
        }
        System.out.println(all.getLength() + " mutants: " + counts);
    }

    private static String text(Element mutant, String tag) {
        return mutant.getElementsByTagName(tag).item(0).getTextContent();
    }

    private static Class<?> load(Path report, Element mutant, String name) throws Exception {
        String key = "methodDesc=" + text(mutant, "methodDescription") + "], indexes=[" + text(mutant, "index")
                + "], mutator=" + text(mutant, "mutator") + "]";
        List<Path> folders;
        try (Stream<Path> listed = Files.list(report.resolve("export/" + name.replace('.', '/') + "/mutants"))) {
            folders = listed.toList();
        }
        for (Path folder : folders) {
            String details = Files.readString(folder.resolve("details.txt"));
            if (details.contains("method=" + text(mutant, "mutatedMethod") + ", " + key)) {
                byte[] code = Files.readAllBytes(folder.resolve(name + ".class"));
                return new ClassLoader() {
                    Class<?> define() {
                        return defineClass(name, code, 0, code.length);
                    }
                }.define();
            }
        }
        throw new IllegalStateException("PIT exported no mutant of " + name + " with " + key);
    }

    private static Method kernel(Class<?> type) {
        return Stream.of(type.getMethods())
                .filter(method -> method.getName().equals("apply"))
                .findFirst()
                .orElseThrow();
    }

    private static Difference difference(Method kernel, Method mutant) throws IllegalAccessException {
        Class<?> first = kernel.getParameterTypes()[0];
        double roundoff = first == double.class || first == double[].class ? 0x1p-53 : 0x1p-24;
        Random random = new Random(1);
        Difference worst = new Difference(0, "");
        for (int trial = 0; trial < INPUTS; trial++) {
            int length = 1 + random.nextInt(1 << random.nextInt(11));
            Object[] inputs = Stream.of(kernel.getParameterTypes())
                    .map(type -> draw(type, length, random))
                    .toArray();
            double[] right = run(kernel, inputs);
            double[] got = run(mutant, inputs);
            if (right.length == 0 || Arrays.stream(right).anyMatch(Double::isNaN)) {
                continue;
            }
            double size = Arrays.stream(right)
                    .filter(Double::isFinite)
                    .map(Math::abs)
                    .reduce(Float.MIN_NORMAL / roundoff, Math::max);
            double error = got.length != right.length
                    ? Double.POSITIVE_INFINITY
                    : IntStream.range(0, right.length)
                            .mapToDouble(at -> got[at] == right[at] ? 0 : Math.abs(got[at] - right[at]))
                            .reduce(0, Math::max);
            double roundoffs = Double.isNaN(error) ? Double.POSITIVE_INFINITY : error / size / roundoff;
            if (roundoffs > worst.roundoffs()) {
                String text = Arrays.deepToString(inputs);
                worst = new Difference(roundoffs, "at " + text.substring(0, Math.min(90, text.length())));
            }
        }
        return worst;
    }

    /** Values of any size, with or without an offset, and now and then whole numbers, zeros or minus infinity. */
    private static Object draw(Class<?> type, int length, Random random) {
        double size = Math.pow(2, random.nextInt(4) == 0 ? random.nextDouble(-50, 50) : random.nextDouble(-8, 8));
        double offset = random.nextInt(4) == 0 ? random.nextGaussian() * 100 * size : 0;
        int kind = random.nextInt(8);
        Object values = Array.newInstance(type.isArray() ? type.getComponentType() : type, type.isArray() ? length : 1);
        for (int at = 0; at < Array.getLength(values); at++) {
            double value = offset + size * random.nextGaussian();
            if (kind == 0) {
                value = Math.rint(value);
            } else if (kind < 3 && random.nextInt(4) == 0) {
                value = kind == 1 ? 0 : Double.NEGATIVE_INFINITY;
            }
            if (values instanceof float[] floats) {
                floats[at] = (float) value;
            } else {
                Array.setDouble(values, at, value);
            }
        }
        return type.isArray() ? values : Array.get(values, 0);
    }

    /** Empty if it throws. */
    private static double[] run(Method method, Object[] inputs) throws IllegalAccessException {
        try {
            Object result = method.invoke(null, inputs);
            return result instanceof Number number
                    ? new double[] {number.doubleValue()}
                    : IntStream.range(0, Array.getLength(result))
                            .mapToDouble(at -> Array.getDouble(result, at))
                            .toArray();
        } catch (InvocationTargetException threw) {
            return new double[0];
        }
    }
}
