/*
 * sheaf --test: runs SQL scripts and sqllogictest files. docs/scripted-tests.md is its manual.
 *
 *     runner.c      the options, finding the files, and running several at a time
 *     report.c      the results as text, TAP or JUnit XML
 *     job.c         one file, in a process of its own
 *     config.c      the settings that a file can run under
 *     script.c      a SQL script and the files that it includes; script.h has its other parts
 *     logic_test.c  a sqllogictest file
 *     diff.c        expected lines against actual ones
 */
#pragma once

/* Take all the program's arguments, --test among them, and return its exit status. */
int runner_main(int argc, char **argv);
