package dev.gemmguard.cli;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.result.internal.Policy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "doctor", description = "Lists the back ends, and the settings that change precision.")
final class DoctorCommand extends BaseCommand {
    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        open(backendOptions.apply(Settings.USUAL));
        List<List<String>> rows = new ArrayList<>();
        Run.describeMachine().forEach((key, value) -> rows.add(List.of(key, value)));
        rows.add(List.of());
        List<Map<String, Object>> backends = new ArrayList<>();
        for (Backend backend : Backends.all()) {
            Optional<String> problem = backend.unavailable();
            rows.add(List.of(
                    backend.name(),
                    problem.map(reason -> "unavailable: " + reason)
                            .orElseGet(() -> "ready (" + backend.origin() + ") " + backend.details())));
            List<String> modes = problem.isPresent()
                    ? List.of()
                    : Stream.concat(
                                    backend.modes().stream().sorted().map(Object::toString),
                                    backend.declaredModes().stream()
                                            .map(Object::toString)
                                            .sorted())
                            .toList();
            if (problem.isEmpty()) {
                rows.add(List.of("", String.join(", ", modes)));
            }
            backends.add(new TreeMap<>(Map.of(
                    "name",
                    backend.name(),
                    "available",
                    problem.isEmpty(),
                    "reason",
                    problem.orElse(""),
                    "origin",
                    backend.origin().toString(),
                    "details",
                    problem.isEmpty() ? backend.details() : "",
                    "modes",
                    modes)));
        }
        rows.add(List.of("torch, program", "start only when named, as in --backend torch"));
        Map<String, Object> json = document();
        json.put("environment", Run.describeMachine());
        json.put("backends", backends);
        json.put("settings", Hints.inForce(System.getenv()));
        json.put(
                "switches",
                Hints.allSwitches().rows().stream()
                        .collect(Collectors.toMap(
                                row -> row.get(0), row -> row.get(1), (first, second) -> first, LinkedHashMap::new)));
        return new Output(
                Policy.PASSED,
                Text.table(rows, Set.of()) + "\n" + String.join("\n", Hints.advice(Hints.allSwitches()))
                        + "\n\nOnly a measurement is a verdict: see '" + Launcher.name() + " probe --help'.\n",
                json);
    }
}
