package dev.gemmguard.backend;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A subject in the protocol, which misbehaves at its first request in the way that its argument names. */
public final class JavaSubject {
    private JavaSubject() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Disk.write(Path.of(arguments[1]), Long.toString(ProcessHandle.current().pid()));
        Wire.write(
                System.out,
                Map.of(
                        "protocol",
                        "gemmguard-subject",
                        "version",
                        arguments[0].equals("future") ? 2 : 1,
                        "modes",
                        List.of("fp32"),
                        "origin",
                        "stand-in"),
                List.of());
        for (Optional<Wire> request = Wire.read(System.in); request.isPresent(); request = Wire.read(System.in)) {
            switch (arguments[0]) {
                case "crash" -> throw new IllegalStateException("the driver fell over");
                case "hang" -> Thread.sleep(600_000);
                case "print" -> System.out.println("loading weights");
                case "refuse" ->
                    Wire.write(System.out, Map.of("error", "Traceback: no kernel for this shape"), List.of());
                default -> {
                    Dense c = new Emulator(Card.A100, Recipe.parse(arguments[0]))
                            .product(
                                    request.get().tensors().get(0).values(),
                                    request.get().tensors().get(1).values());
                    Wire.write(System.out, Map.of(), List.of(new Shaped(List.of(c.rows(), c.columns()), c)));
                }
            }
        }
    }
}
