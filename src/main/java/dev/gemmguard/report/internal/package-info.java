/** Text, JSON, Markdown and HTML from results. Users meet them as files. */
@NullMarked
package dev.gemmguard.report.internal;

import org.jspecify.annotations.NullMarked;
