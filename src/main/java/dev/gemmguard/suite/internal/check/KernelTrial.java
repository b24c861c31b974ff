package dev.gemmguard.suite.internal.check;

import dev.gemmguard.accuracy.internal.formula.PlainForm;
import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.OtherSizes;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.suite.internal.shrink.Literals;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Calls a test's kernel on other inputs. One row stands for all its rows, and another length comes from the test itself. */
record KernelTrial(Session session, Subject subject, Computation computation, OtherSizes otherSizes) {
    /** At the case's own sizes. */
    Attempt run(List<Shaped> inputs) {
        return call(
                computation,
                this::ownKernel,
                inputs,
                inputs.stream().map(Shaped::values).toList());
    }

    /** At any sizes. Empty if the test does not take them, or if the operation has no meaning on the values. */
    Optional<Attempt> runIfFair(List<Shaped> inputs) {
        if (hasOwnLength(inputs)) {
            return fitAndCall(computation, this::ownKernel, inputs);
        }
        return otherSizes
                .with(inputs.stream().map(Shaped::sizes).toList(), (other, kernel) -> fitAndCall(other, kernel, inputs))
                .flatMap(attempt -> attempt);
    }

    private Dense ownKernel(List<Dense> inputs) {
        return subject.kernel().call(computation, inputs);
    }

    private boolean hasOwnLength(List<Shaped> inputs) {
        return IntStream.range(0, inputs.size()).allMatch(input -> {
            List<Integer> own = computation.inputs().get(input).sizes();
            Dense given = inputs.get(input).values();
            boolean isRowOfFormula = computation instanceof FormulaLayer formula
                    && given.rows() == 1
                    && (given.columns() == Sizes.fromEnd(own, 1)
                            || formula.inputNodes().get(input).isWhole);
            return isRowOfFormula || inputs.get(input).sizes().equals(own);
        });
    }

    private Optional<Attempt> fitAndCall(Computation layer, Function<List<Dense>, Dense> kernel, List<Shaped> given) {
        if (layer.inputs().size() != given.size()) {
            return Optional.empty();
        }
        List<Dense> inputs = new ArrayList<>();
        List<Shaped> shown = new ArrayList<>();
        for (Computation.Slot slot : layer.inputs()) {
            Shaped input = given.get(inputs.size());
            Dense fitted = repeated(input.values(), Size.of(slot.sizes()));
            inputs.add(fitted);
            boolean isRepeated = input.values().size() == 1
                    || (input.values().rows() == 1 && input.values().columns() == fitted.columns());
            shown.add(isRepeated ? input : Shaped.of(slot.sizes(), fitted));
        }
        return layer instanceof FormulaLayer formula && !isFair(formula, inputs)
                ? Optional.empty()
                : Optional.of(call(layer, kernel, shown, inputs));
    }

    /** Cut off or repeated, in both directions. */
    private static Dense repeated(Dense values, Size size) {
        return Dense.generate(
                size.rows(),
                size.columns(),
                values.isWide(),
                (row, column) -> values.get(row % values.rows(), column % values.columns()));
    }

    private boolean isFair(FormulaLayer formula, List<Dense> inputs) {
        for (Node node : formula.inputNodes()) {
            Op.Input input = (Op.Input) node.op;
            double bound = input.domain() == Domain.INDEX ? input.bound() : Double.POSITIVE_INFINITY;
            if (inputs.get(input.index()).find(value -> !node.allowed().contains(value) || value >= bound) >= 0) {
                return false;
            }
        }
        return new PlainForm(formula, subject.mode).worksOn(inputs);
    }

    private Attempt call(
            Computation layer, Function<List<Dense>, Dense> kernel, List<Shaped> shown, List<Dense> inputs) {
        try {
            return judge(layer, shown, inputs, kernel.apply(inputs));
        } catch (Subjects.Misbehaved e) {
            return Attempt.misbehaved(shown, String.valueOf(e.getMessage()));
        }
    }

    private Attempt judge(Computation layer, List<Shaped> shown, List<Dense> inputs, Dense result) {
        return Attempt.judged(
                shown,
                layer,
                inputs,
                HandedIn.each(layer, result).stream().map(HandedIn::values).toList(),
                unused -> subject.mode,
                unused -> session.tolerance(subject, layer));
    }

    List<Literals.Variable> variables() {
        boolean isWide = subject.kernel().takesDoubles();
        FloatFormat seeded = computation.seededIn(subject.mode);
        FloatFormat format = seeded == FloatFormat.FP64 && !isWide ? FloatFormat.FP32 : seeded;
        List<Literals.Variable> variables = new ArrayList<>();
        for (Computation.Slot slot : computation.inputs()) {
            boolean isWhole = computation instanceof FormulaLayer formula
                    && formula.inputNodes().get(variables.size()).isWhole;
            variables.add(new Literals.Variable(slot.name(), isWide ? "double" : "float", isWhole, format));
        }
        return variables;
    }
}
