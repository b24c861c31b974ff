package dev.gemmguard.code.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.internal.rewrite.Draw;
import dev.gemmguard.code.internal.rewrite.Loaders;
import dev.gemmguard.code.internal.rewrite.RewritingLoader;
import dev.gemmguard.code.internal.rewrite.RoundingControl;
import java.util.BitSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** A lambda whose classes have been loaded again, so that it can be run with other roundings. */
public final class RewrittenCode implements AutoCloseable {
    /** An iteration may take longer under other roundings, but not this many times as long. */
    private static final long SLOWER = 64;

    private static final long FEWEST_STEPS_ALLOWED = 1 << 20;

    private final CodeRuns runs;
    private final Loaders loaders;
    private final RewritingLoader loader;
    private final long steps;
    private final BitSet linesMet;

    private RewrittenCode(CodeRuns runs, Loaders loaders, RewritingLoader loader) {
        this.runs = runs;
        this.loaders = loaders;
        this.loader = loader;
        steps = loader.control.steps();
        linesMet = loader.control.linesMet();
    }

    /**
     * Checks first that the rewritten code, with its usual roundings, gives the very bits that the real code gave.
     *
     * @throws GemmGuardException with a message that goes on from "the code cannot be used, because"
     */
    public static RewrittenCode of(CodeRuns runs, Outputs real, Loaders loaders) {
        // A loader that has served before may hold what a draw left in a static cache.
        Optional<RewritingLoader> used = loaders.take(runs.lambda.loader());
        if (used.isPresent() && repeats(runs, real, used.get())) {
            return new RewrittenCode(runs, loaders, used.get());
        }
        RewritingLoader fresh = new RewritingLoader(runs.lambda.loader());
        if (repeats(runs, real, fresh)) {
            return new RewrittenCode(runs, loaders, fresh);
        }
        if (!runs.asItIs().isSameAs(real)) {
            throw new GemmGuardException(
                    "it gives another result each time it runs. Draw random numbers before the assertion, or "
                            + "seed them inside it; keep no state in static fields; and add in a fixed order");
        }
        throw new GemmGuardException(
                "it gives another result when its classes are loaded anew, so it reads static state that was "
                        + "set elsewhere. Copy that into a local variable, and use the variable in the lambda");
    }

    private static boolean repeats(CodeRuns runs, Outputs real, RewritingLoader loader) {
        try {
            return run(runs, loader, Draw.UNCHANGED, array -> array, runs.allVariables())
                    .isSameAs(real);
        } catch (CodeRuns.Threw threw) {
            return false;
        }
    }

    private static Outputs run(
            CodeRuns runs, RewritingLoader loader, Draw draw, UnaryOperator<Object> change, Set<Integer> wanted) {
        loader.control.begin(draw, loader.lines.count());
        try {
            Outputs outputs = runs.in(loader, change, wanted);
            requireNotStopped(loader.control.stopped());
            return outputs;
        } catch (RoundingControl.Stopped stopped) {
            requireNotStopped(Optional.of(stopped));
            throw stopped;
        } catch (CodeRuns.Threw threw) {
            requireNotStopped(loader.control.stopped());
            throw threw;
        }
    }

    private static void requireNotStopped(Optional<RoundingControl.Stopped> stopped) {
        if (stopped.isPresent()) {
            throw stopped.get().isEndless
                    ? new CodeRuns.Threw(stopped.get())
                    : new GemmGuardException(String.valueOf(stopped.get().getMessage()));
        }
    }

    /**
     * One run with other roundings.
     *
     * @throws CodeRuns.Threw if the code throws, or does not end
     */
    public Outputs draw(Draw draw, UnaryOperator<Object> change, Set<Integer> wanted) {
        return run(runs, loader, draw, change, wanted);
    }

    /** The floating-point operations of one run. */
    public long steps() {
        return steps;
    }

    /** Whether the latest run had no floating-point operation. A first run may have left its result in a static cache. */
    public boolean hasRoundedNothing() {
        return loader.control.steps() == 0;
    }

    public long mostSteps() {
        return SLOWER * steps + FEWEST_STEPS_ALLOWED;
    }

    /** The numbers of the lines that computed. */
    public BitSet linesMet() {
        return linesMet;
    }

    public StackTraceElement line(int number) {
        return loader.lines.get(number);
    }

    @Override
    public void close() {
        loaders.giveBack(loader);
    }
}
