package dev.gemmguard.formula.internal.decoder;

import java.util.List;

/**
 * The switches of a decoder. Its other sizes are those of its tensors.
 *
 * @param logitCap the soft cap on the logits, or 0
 * @param chosenExperts how many experts each token takes, in a layer that has a router
 * @param normalisesChosen whether their weights are scaled to add up to 1
 * @param mostTokens the longest sequence that these switches hold for
 */
record Architecture(
        Family family,
        Heads heads,
        List<Sight> layers,
        double epsilon,
        GateFunction activation,
        double logitCap,
        int chosenExperts,
        boolean normalisesChosen,
        int mostTokens) {
    /** Far more than any model has, and few enough that a damaged count is refused at once. */
    static final int MOST_LAYERS = 1024;

    /** The cap is the soft cap on the scores, or 0. */
    record Heads(int ofQueries, int ofKeys, int size, double scale, double cap) {}

    /** How one layer sees earlier tokens. The window counts the token itself, and is 0 where there is none. */
    record Sight(int window, Rotary rotary) {}

    static int layerCount(Metadata metadata, String key) {
        int count = metadata.positiveCount(key);
        if (count > MOST_LAYERS) {
            throw metadata.error(key, "is past the limit of " + MOST_LAYERS + " layers");
        }
        return count;
    }

    static int keyHeads(Metadata metadata, String key, int ofQueries) {
        int ofKeys = metadata.count(key).orElse(ofQueries);
        if (ofKeys == 0 || ofQueries % ofKeys != 0) {
            throw metadata.error(key, "must divide the " + ofQueries + " heads");
        }
        return ofKeys;
    }

    static int rotatedSize(Metadata metadata, String key, int size, int headSize) {
        if (size <= 0 || size > headSize || size % 2 != 0) {
            throw metadata.error(key, "must rotate an even number of a head's " + headSize + " elements, not " + size);
        }
        return size;
    }
}
