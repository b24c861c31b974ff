package dev.gemmguard.accuracy.internal.product;

import dev.gemmguard.accuracy.internal.model.Wording;

final class ProductWording implements Wording {
    @Override
    public String terms() {
        return "products";
    }

    @Override
    public String exactResult() {
        return "an integer product";
    }
}
