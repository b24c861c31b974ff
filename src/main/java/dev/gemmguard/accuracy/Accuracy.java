package dev.gemmguard.accuracy;

/**
 * How far a result is from the float64 reference. An element's <em>size</em> is the larger of its reference value and
 * the root sum of squares of its products, which keeps relative figures sound where a sum cancels to nearly zero.
 * Elements that are NaN or infinite take no part in these figures.
 */
public interface Accuracy {
    double maxAbsolute();

    /** The largest error relative to its element's size. */
    double maxRelative();

    /** The root mean square of the errors. */
    double rms();

    /** The root mean square of the errors, each relative to its element's size. */
    double rmsRelative();

    /** The Frobenius norm of the errors over that of the reference. */
    double normwise();

    /** The largest error in units of the output format's last place, taken at the element's size. */
    double maxUlps();

    /** From -1, where all of the error shrinks the results, through 0 to 1, where all of it enlarges them. */
    double bias();

    /** Minus the binary logarithm of {@link #rmsRelative}, kept between 0 and 53. */
    double effectiveBits();

    /** The row of the element that uses most of its budget. */
    int worstRow();

    /** The column of the element that uses most of its budget. */
    int worstColumn();

    /** The largest share used of any limit; above 1 is over budget. */
    double budgetUsed();

    /**
     * The smallest relative error of the whole result that would have failed. From 1 on, zeros would pass too, and the check is
     * undecided. It is 0 where the result must be exact.
     */
    double resolution();
}
