package dev.gemmguard.junit;

import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.junit.internal.CaseTitles;
import dev.gemmguard.junit.internal.RunListener;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.Suite;
import dev.gemmguard.suite.internal.check.ContractCheck;
import dev.gemmguard.suite.internal.check.Session;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.opentest4j.TestAbortedException;

/**
 * Ready sets of tests, to return from a {@code @TestFactory} method.
 *
 * <pre>{@code
 * @TestFactory
 * Stream<DynamicNode> contract() {
 *     return GemmSuite.contract(BlasGemm.ofFloats(Layout.ROW_MAJOR, MyBlas::sgemm));
 * }
 * }</pre>
 */
public final class GemmSuite {
    private GemmSuite() {}

    /** The whole suite for the named back ends, which must be able to run; with no name, for all that can. */
    public static Stream<DynamicNode> backends(String... names) {
        Scope.Caller caller = Scope.current().caller();
        Commands commands = (subject, mode, name) -> caller.commands().rerun(subject, mode, name)
                + RunListener.property(Setting.BACKEND, subject)
                + RunListener.selection(mode, name);
        KnownCases.require(Scope.current().settings(), Suite.caseNames().toList());
        List<Suite.Step> steps = new Suite(
                        Session.of(Scope.current()), Suite.standardWorkloads(), commands, Optional.empty(), true)
                .steps(List.of(names));
        if (steps.isEmpty()) {
            throw new TestAbortedException("the settings select none of the suite's cases");
        }
        return steps.stream()
                .collect(Collectors.groupingBy(Suite.Step::backend, LinkedHashMap::new, Collectors.toList()))
                .entrySet()
                .stream()
                .map(backend -> DynamicContainer.dynamicContainer(
                        backend.getKey(),
                        backend.getValue().stream()
                                .map(step -> titled(
                                        (step.mode() + " " + step.name()).strip(),
                                        () -> Policy.require(step.run().get())))));
    }

    /** One test for each check of the BLAS contract. */
    public static Stream<DynamicNode> contract(BlasGemm gemm) {
        return contract(Contract.of(gemm));
    }

    /** The same, for a contract with a mode or a timeout of its own. */
    public static Stream<DynamicNode> contract(Contract contract) {
        Session session = Session.of(Scope.current());
        String subject = Scope.current().caller().name();
        return contract.checks().stream()
                .map(check -> titled(
                        check,
                        () -> Policy.require(List.of(session.record(ContractCheck.run(subject, contract, check))))));
    }

    private static DynamicTest titled(String title, Runnable check) {
        return DynamicTest.dynamicTest(title, () -> {
            try {
                check.run();
            } catch (RuntimeException | AssertionError thrown) {
                throw CaseTitles.titled(title, thrown);
            }
        });
    }
}
