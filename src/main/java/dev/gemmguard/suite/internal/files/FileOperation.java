package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.check.HandedIn;
import dev.gemmguard.suite.internal.check.Problem;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What the options of a command say of an operation. The files' shapes say the rest. */
public interface FileOperation {
    /** The files are the inputs, and last the results. */
    Fitted fit(List<Stored> files);

    default Stored load(MatrixFile file) {
        return file.load();
    }

    /** The mode of results that declare none. */
    default Recipe usualMode(Fitted fitted) {
        return Presets.ofData(fitted.operandFormats(), fitted.resultFormat(0).orElse(FloatFormat.FP32));
    }

    /** An operation with its inputs and its results, each in the operation's own sizes. */
    record Fitted(Computation computation, List<Dense> inputs, List<Dense> results, List<Stored> files) {
        /** Checks the results' sizes. The files are one for each input, and then one for each result. */
        static Fitted of(Computation computation, List<Stored> files) {
            int count = computation.inputs().size();
            List<Computation> results = computation.results();
            return new Fitted(
                    computation,
                    IntStream.range(0, count)
                            .mapToObj(input -> Shaped.of(
                                            computation.inputs().get(input).sizes(),
                                            files.get(input).values())
                                    .values())
                            .toList(),
                    IntStream.range(0, results.size())
                            .mapToObj(at -> result(results.get(at), files.get(count + at)))
                            .toList(),
                    files);
        }

        private static Dense result(Computation computation, Stored file) {
            if (file.values().size() == 0
                    || !Sizes.squeezed(file.shaped().sizes()).equals(Sizes.squeezed(computation.resultSizes()))) {
                throw new GemmGuardException(file.label() + " is " + Sizes.spell(file.sizes()) + ", but "
                        + (computation.resultName().isEmpty() ? "the result" : computation.resultName()) + " of "
                        + computation + " is "
                        + Sizes.spell(Sizes.withoutLast(
                                computation.resultSizes(), file.kind() == Stored.Kind.COMPLEX ? 1 : 0)));
            }
            return Shaped.of(computation.resultSizes(), file.values()).values();
        }

        /** Those of the first two inputs. A bias or a mask is often wider, and says nothing of the arithmetic. */
        public Set<FloatFormat> operandFormats() {
            return files.stream()
                    .limit(Math.min(2, inputs.size()))
                    .filter(file -> file.type().filter(ElementType::isWhole).isEmpty())
                    .map(file -> file.format().orElse(FloatFormat.FP32))
                    .collect(Collectors.toSet());
        }

        public Optional<FloatFormat> resultFormat(int result) {
            return files.get(inputs.size() + result).format();
        }

        /** Without a name, the case goes under the operation's own text. */
        public Problem problem(Optional<String> name, Session session) {
            return new Problem(
                    name.orElse(computation.toString()), computation, inputs, session.settings.isOn(Setting.FULL));
        }

        /** Each result, with the inputs' files and its own. The types are those of the result at a place. */
        public List<HandedIn> handedIn(
                IntFunction<Optional<HandedIn.Types>> types, Set<HandedIn.Circumstance> circumstances) {
            return IntStream.range(0, results.size())
                    .mapToObj(at -> new HandedIn(
                            results.get(at),
                            Stream.concat(files.stream().limit(inputs.size()), Stream.of(files.get(inputs.size() + at)))
                                    .toList(),
                            types.apply(at),
                            circumstances))
                    .toList();
        }
    }

    /** A doubtful header row is read whichever way fits. */
    static Optional<Fitted> attempt(List<Stored> files, Function<List<Stored>, Fitted> exactly) {
        List<Integer> doubtful = IntStream.range(0, files.size())
                .filter(file -> files.get(file).otherReading().isPresent())
                .boxed()
                .toList();
        for (int choice = 0; choice < 1 << doubtful.size(); choice++) {
            List<Stored> read = new ArrayList<>(files);
            for (int bit = 0; bit < doubtful.size(); bit++) {
                if ((choice >> bit & 1) == 1) {
                    read.set(
                            doubtful.get(bit),
                            files.get(doubtful.get(bit)).otherReading().orElseThrow());
                }
            }
            try {
                return Optional.of(exactly.apply(read));
            } catch (GemmGuardException misfit) {
                // The caller reports the plain reading's misfit.
            }
        }
        return Optional.empty();
    }

    static void requireReal(List<Stored> files) {
        files.stream()
                .filter(file -> file.kind() == Stored.Kind.COMPLEX)
                .findFirst()
                .ifPresent(file -> {
                    throw new GemmGuardException(
                            file.label() + " holds complex numbers, which a formula does not take");
                });
    }
}
