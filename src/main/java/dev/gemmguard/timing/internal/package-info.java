/**
 * Sampling and its statistics. Not for users.
 *
 * <p>Subjects warm up until they stop getting faster, and calls are batched to at least a millisecond. The clock is
 * read after synchronising, both before and after the calls. A back end in another process times the calls itself, on
 * tensors that are already cast and on the device.
 *
 * <p>The 99% interval of a median comes from order statistics. The samples are looked at after 24, 36, 54 and so on
 * rounds.
 *
 * <p>The fixed cost of a call is the time of a sweep's smallest size, less its work. The shapes that test a first call
 * differ from the given one in all three sizes. A kernel that refuses them is inconclusive.
 */
@NullMarked
package dev.gemmguard.timing.internal;

import org.jspecify.annotations.NullMarked;
