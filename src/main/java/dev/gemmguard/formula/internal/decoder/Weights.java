package dev.gemmguard.formula.internal.decoder;

import dev.gemmguard.tensor.internal.io.checkpoint.StoredRows;
import java.util.List;
import java.util.Optional;

/**
 * Where each of a decoder's weights lies. None is read until a step needs it.
 *
 * @param normOffset what is added to each norm's stored weight
 */
record Weights(StoredRows embeddings, List<Block> layers, StoredRows norm, Linear head, double normOffset) {
    record Linear(StoredRows weight, Optional<StoredRows> bias) {
        Linear part(int first, int count) {
            return new Linear(weight.part(first, count), Optional.empty());
        }
    }

    record Block(AttentionBlock attention, FeedForward feedForward) {}

    /** A block's norm before it, and for Gemma that after it. */
    record Norms(StoredRows before, Optional<StoredRows> after) {}

    record AttentionBlock(Norms norms, List<Linear> queryKeyValue, Optional<HeadNorms> headNorms, Linear output) {}

    record HeadNorms(StoredRows ofQueries, StoredRows ofKeys) {}

    /** Without a router, it has one expert. */
    record FeedForward(Norms norms, Optional<Linear> router, List<Expert> experts) {}

    record Expert(Linear gate, Linear up, Linear down) {}
}
