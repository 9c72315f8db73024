/* The results of a run of tests, on standard output. To TAP and JUnit, a file is one test. */
#pragma once

#include "repl/runner/job.h"

typedef struct TestReport TestReport;

typedef struct ReportFormat {
    const char *name;
    void (*add_file)(TestReport *report, const TestJob *job);
    void (*end)(TestReport *report);
} ReportFormat;

extern const ReportFormat REPORT_TEXT;

/* NULL if there is no format of that name. */
const ReportFormat *report_format_named(const char *name);

/* The failures of one kind in sqllogictest files, and the shortest of them. */
typedef struct FailureKind {
    char *name;
    char *example;
    uint64_t count;
} FailureKind;

struct TestReport {
    const ReportFormat *format;
    bool is_verbose;
    long max_shown; /* failures of each file */

    TestTally total;
    size_t nfiles, nfailed_files, nskipped_files;
    double elapsed_ms;
    Buffer cases; /* JUnit's, which wait for their totals */
    FailureKind *kinds;
    size_t nkinds;
    size_t kinds_capacity;
};

void report_add_file(TestReport *report, const TestJob *job);
void report_end(TestReport *report);
