package dev.gemmguard.accuracy.internal.model;

/** An operation's own words for the verdict's messages. The defaults suit any operation. */
public interface Wording {
    Wording GENERAL = new Wording() {};

    /** What an element is the sum of, as in "an element whose terms are all zero". */
    default String terms() {
        return "terms";
    }

    /** A result that {@link Oracle#isExact is exact}, as in "an exact result has no tolerance". */
    default String exactResult() {
        return "an exact result";
    }

    /** Follows an element that {@link Oracle#hasSeveralAnswers has several answers}, in place of its reference. */
    default String oneWithSeveralAnswers() {
        return "where several answers are right";
    }

    /** Follows a count of such elements, as in "3 elements with several right answers". */
    default String manyWithSeveralAnswers() {
        return "with several right answers";
    }

    /** What such elements are when they are wrong, as in "which are none of them". */
    default String noneOfTheAnswers() {
        return "none of them";
    }
}
