package dev.gemmguard.tensor.internal.io.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.List;

/** All of a model's files: its settings, and its tensors by name. */
public interface ModelStore {
    /** The file that has the settings. */
    Path settingsFile();

    JsonNode settings();

    List<String> names();

    /** The tensors that make up {@code LAYER.weight} or {@code LAYER.bias}, scales included. Empty if there is no such thing. */
    List<String> namesBehind(String name);

    /** Of a name that has some tensors behind it. */
    StoredRows rows(String name);
}
