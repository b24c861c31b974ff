package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.checkpoint.ModelStore;
import dev.gemmguard.tensor.internal.io.checkpoint.StoredRows;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/** A checkpoint's tensors. It notes which are taken, since any other may change the mathematics unseen. */
final class ModelTensors {
    /** Stands for any number of rows or columns. */
    static final int ANY = 0;

    /** A table that the settings also give, the scales of an engine's own cache, and the parts that see images. */
    private static final Pattern WITHOUT_EFFECT = Pattern.compile(
            ".*\\.rotary_emb\\.inv_freq|.*\\.self_attn\\.[qkv]_scale|(model\\.)?(vision_tower|multi_modal_projector)\\..*");

    private final ModelStore store;
    private final Set<String> taken = new HashSet<>();

    ModelTensors(ModelStore store) {
        this.store = store;
    }

    boolean has(String name) {
        return !store.namesBehind(name).isEmpty();
    }

    StoredRows needed(String name, int rows, int columns) {
        if (!has(name)) {
            throw new GemmGuardException(
                    store.settingsFile() + ": the model needs the tensor " + Text.quote(name) + ", which is not there");
        }
        taken.addAll(store.namesBehind(name));
        StoredRows found = store.rows(name);
        Size size = found.size();
        Size wanted = new Size(rows == ANY ? size.rows() : rows, columns == ANY ? size.columns() : columns);
        if (!size.equals(wanted)) {
            throw new GemmGuardException(
                    found.label() + " is " + size + ", but the model's settings make it " + wanted);
        }
        return found;
    }

    /** GPTQ's tools write one for each layer that has none. */
    private boolean isZeroBias(String name) {
        return name.endsWith(".bias") && store.rows(name).values().find(value -> value != 0) < 0;
    }

    void requireAllTaken() {
        for (String name : store.names()) {
            if (!taken.contains(name) && !WITHOUT_EFFECT.matcher(name).matches() && !isZeroBias(name)) {
                throw new GemmGuardException(store.settingsFile() + ": the model has a tensor " + Text.quote(name)
                        + ", which is not understood and may change the mathematics");
            }
        }
    }
}
