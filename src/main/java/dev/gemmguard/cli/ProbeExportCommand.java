package dev.gemmguard.cli;

import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.result.internal.Policy;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "export",
        description =
                "Writes pairs NAME.a.npy and NAME.b.npy. Multiply each with your own code, and save the product as NAME.c.npy.")
@SuppressWarnings("NullAway.Init")
final class ProbeExportCommand extends BaseCommand {
    @Parameters(paramLabel = "DIR", description = "The folder to write to.")
    private Path folder;

    @Option(names = "--shape", paramLabel = "S", required = true, description = "MxNxK, or a batch or a convolution.")
    private Operation operation;

    @Option(
            names = "--dtype",
            paramLabel = "TYPE",
            description = "float32, or float64 to probe code that should be fp64.")
    private String dtype = "float32";

    @Override
    Output run(Progress progress) {
        boolean float64 = Names.find("dtype", dtype, List.of("float32", "float64"), name -> name)
                .equals("float64");
        progress.doing("writing to " + folder);
        List<String> names = open(Settings.USUAL).export(folder, operation, float64);
        Map<String, Object> json = document();
        json.putAll(new TreeMap<>(Map.of(
                "status", "passed", "shape", operation.toString(), "folder", folder.toString(), "names", names)));
        return new Output(
                Policy.PASSED,
                "Wrote " + Text.count(names.size(), "pair") + " for " + operation + " to " + folder
                        + ".\nSave each NAME.a.npy times NAME.b.npy as NAME.c.npy, then run: " + Launcher.name()
                        + " probe verify " + Text.shellWord(folder.toString()) + "\n",
                json);
    }
}
