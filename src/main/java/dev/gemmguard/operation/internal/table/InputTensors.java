package dev.gemmguard.operation.internal.table;

import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.List;
import java.util.Optional;

/** An operation's inputs as files or Python give them: its operands, and then one for each option that adds an input. */
public record InputTensors(List<Stored> all, Options options) {
    Stored get(int operand) {
        return all.get(operand);
    }

    Optional<Stored> of(Option<?> option) {
        List<Option<?>> added = options.inputs();
        return added.contains(option)
                ? Optional.of(all.get(all.size() - added.size() + added.indexOf(option)))
                : Optional.empty();
    }

    /** A single number, or a text file with one number to a line, is a vector. */
    List<List<Integer>> sizesOfRows() {
        return all.stream()
                .map(file -> file.sizes().isEmpty()
                                || (file.digits() > 0 && file.values().columns() == 1)
                        ? List.of(file.values().size())
                        : file.sizes())
                .toList();
    }
}
