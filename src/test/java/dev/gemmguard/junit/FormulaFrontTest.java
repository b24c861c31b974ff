package dev.gemmguard.junit;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.formula.Term;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.precision.internal.FloatFormat;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs users' formula tests, the nested class here, as a build would. */
class FormulaFrontTest {
    @TempDir
    Path folder;

    static class UserTests {
        private static void unitRows(FormulaCase test, FloatFormat ofSum) {
            Term x = test.matrix("x");
            test.run(x.div(x.square().sum().named("the sum").sqrt()), (in, out) -> {
                        for (int start = 0; start < in.length; start += test.length()) {
                            float sum = 0;
                            for (int at = start; at < start + test.length(); at++) {
                                sum += in[at] * in[at];
                            }
                            for (int at = start; at < start + test.length(); at++) {
                                out[at] = in[at] / (float) Math.sqrt(ofSum.round(sum));
                            }
                        }
                    })
                    .assertPassed();
        }

        @FormulaTest(lengths = 70)
        void right(FormulaCase test) {
            unitRows(test, FloatFormat.FP32);
        }

        @FormulaTest(lengths = 70)
        void narrow(FormulaCase test) {
            unitRows(test, FloatFormat.BF16);
        }

        @FormulaTest(lengths = 70)
        void alsoNarrow(FormulaCase test) {
            unitRows(test, FloatFormat.BF16);
        }

        @FormulaTest(lengths = 768)
        void otherEpsilon(FormulaCase test) {
            Term x = test.matrix("x");
            test.run(x.minus(x.mean()).div(x.variance().plus(1e-5).sqrt()), (in, out) -> {
                        for (int start = 0; start < in.length; start += test.length()) {
                            double[] row = IntStream.range(start, start + test.length())
                                    .mapToDouble(at -> in[at])
                                    .toArray();
                            double mean = DoubleStream.of(row).average().orElseThrow();
                            double variance = DoubleStream.of(row)
                                    .map(value -> (value - mean) * (value - mean))
                                    .average()
                                    .orElseThrow();
                            for (int at = 0; at < row.length; at++) {
                                out[start + at] = (float) ((row[at] - mean) / Math.sqrt(variance + 1e-6));
                            }
                        }
                    })
                    .assertPassed();
        }

        @FormulaTest(lengths = 5)
        void oneArrayTooMany(FormulaCase test) {
            test.run(test.matrix("x"), (x, weight, y) -> {});
        }

        @FormulaTest(lengths = 5)
        void ownAssertion(FormulaCase test) {
            throw new AssertionError("mine");
        }
    }

    private List<Throwable> failures(String methods, String... settings) {
        List<Throwable> failures = new ArrayList<>();
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request()
                .selectors(Stream.of(methods.split(" ", -1))
                        .map(method -> DiscoverySelectors.selectMethod(UserTests.class, method, FormulaCase.class))
                        .toList())
                .configurationParameter(
                        "gemmguard.reports", folder.resolve("reports").toString())
                .configurationParameter(
                        "gemmguard.golden", folder.resolve("golden").toString());
        Stream.of(settings).forEach(key -> request.configurationParameter(key, "true"));
        LauncherFactory.create().execute(request.build(), new TestExecutionListener() {
            @Override
            public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                result.getThrowable().ifPresent(failures::add);
            }
        });
        return failures;
    }

    @Test
    void a_right_kernel_passes_and_keeps_its_goldens() {
        assertThat(failures("right", "gemmguard.update"), empty());
        assertThat(failures("right"), empty());
        assertThat(Disk.read(folder.resolve("reports/error-budget.md")), containsString("15 passed"));
    }

    @Test
    void one_fault_is_one_full_message_with_the_user_s_frames_and_then_a_line_for_each_case() {
        List<Throwable> failures = failures("narrow");
        assertEquals(8, failures.size());
        assertThat(failures.get(0).getMessage(), containsString("It looks like a value stored in bf16: the sum"));
        assertEquals(
                Set.of(UserTests.class.getName()),
                Stream.of(failures.get(0).getStackTrace())
                        .map(StackTraceElement::getClassName)
                        .collect(Collectors.toSet())
                        .stream()
                        .filter(name -> !name.endsWith("FormulaFrontTest"))
                        .collect(Collectors.toSet()));
        for (Throwable later : failures.subList(1, failures.size())) {
            assertThat(
                    later.getMessage(),
                    org.hamcrest.Matchers.matchesPattern("fp32 \\S+: a value stored in bf16 \\(see normal-32x70\\)"));
            assertEquals(0, later.getStackTrace().length);
        }
    }

    @Test
    void other_errors_stay_whole_after_their_case() {
        assertThat(failures("oneArrayTooMany").get(6).getMessage(), containsString("this kernel takes 3 arrays"));
        assertEquals(
                Collections.nCopies(8, "mine"),
                failures("ownAssertion").stream()
                        .map(failure -> failure.getMessage().replaceFirst("^\\S+-32x5: ", ""))
                        .toList());
    }

    @Test
    void each_kernel_s_own_bug_is_given_in_full() {
        assertEquals(
                2,
                failures("narrow alsoNarrow").stream()
                        .filter(failure -> failure.getMessage().contains("Run it again"))
                        .count());
    }

    @Test
    void another_epsilon_is_never_taken_for_a_one_pass_variance() {
        assertThat(failures("otherEpsilon").get(0).getMessage(), containsString("in place of 0.00001, about 0.000001"));
        assertThat(Disk.read(folder.resolve("reports/run.json")), not(containsString("one-pass")));
    }
}
