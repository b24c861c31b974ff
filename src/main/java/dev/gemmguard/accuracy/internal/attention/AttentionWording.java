package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.Wording;

/** Attention has several right answers for a query whose keys are all masked. */
final class AttentionWording implements Wording {
    @Override
    public String terms() {
        return "products";
    }

    @Override
    public String oneWithSeveralAnswers() {
        return "for a query whose keys are all masked";
    }

    @Override
    public String manyWithSeveralAnswers() {
        return "of queries whose keys are all masked";
    }

    @Override
    public String noneOfTheAnswers() {
        return "neither zeros nor a softmax over those keys";
    }
}
