package dev.gemmguard.result.internal;

import java.util.List;

/** A study's modes and metrics, with a header row first. It belongs in the reports, and is no check. */
public record StudyTable(String title, List<List<String>> rows) {}
