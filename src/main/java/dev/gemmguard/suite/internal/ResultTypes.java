package dev.gemmguard.suite.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.check.HandedIn;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the types of a Python request's tensors say: each result's mode, and whether its own type is right. */
record ResultTypes(JsonNode fields, FileOperation.Fitted fitted) {
    Recipe mode(int result) {
        if (fields.path("exact").asBoolean()) {
            return Presets.INT8;
        }
        if (fields.path("mode").isTextual()) {
            return Recipe.parse(fields.path("mode").asText());
        }
        FloatFormat narrower = Stream.concat(fitted.resultFormat(result).stream(), ofReference(result).stream())
                .min(Comparator.comparingInt(FloatFormat::bits))
                .orElse(FloatFormat.FP32);
        return Presets.ofData(ofInputs(), narrower);
    }

    /** A traced function lists them, since its program also has constants among its inputs. */
    private Set<FloatFormat> ofInputs() {
        return fields.has("dataTypes")
                ? fields.path("dataTypes")
                        .valueStream()
                        .flatMap(type -> format(type).stream())
                        .collect(Collectors.toSet())
                : fitted.operandFormats();
    }

    private String role(int result) {
        int first = fields.path("roles").size() - fitted.results().size();
        return fields.path("roles").path(first + result).asText();
    }

    private Optional<FloatFormat> ofReference(int result) {
        return format(fields.path("referenceTypes").path(role(result)));
    }

    private static Optional<FloatFormat> format(JsonNode type) {
        return ElementType.named(type.asText()).flatMap(ElementType::format);
    }

    /** Empty for a result of the reference's own type, whose casts are declared. */
    Optional<HandedIn.Types> undeclared(int result) {
        return fitted.resultFormat(result)
                .filter(own -> !ofReference(result).equals(Optional.of(own))
                        && !fields.path("files").has(role(result)))
                .map(own -> new HandedIn.Types(
                        operand(0), operand(Math.min(1, fitted.inputs().size() - 1)), own));
    }

    private FloatFormat operand(int input) {
        return fitted.files().get(input).format().orElse(FloatFormat.FP32);
    }

    /** A result that is narrower than its mode is left to the check, which names the mode that ran. */
    List<String> faults() {
        List<String> faults = new ArrayList<>();
        for (int result = 0; result < fitted.results().size(); result++) {
            Recipe mode = mode(result);
            Optional<FloatFormat> wanted = ofReference(result);
            Optional<FloatFormat> wrong = undeclared(result)
                    .map(HandedIn.Types::result)
                    .filter(own ->
                            own != mode.output() && own.bits() >= mode.result().bits());
            if (wanted.isPresent() && wrong.isPresent()) {
                faults.add(role(result) + " is a tensor of " + wrong.get() + ", where the reference gives "
                        + wanted.get() + (wanted.get() == mode.output() ? "" : " and the mode " + mode.output()));
            }
        }
        return faults;
    }
}
