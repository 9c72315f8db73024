/* A scan's filter and run-time filters, taken apart into conditions to be tested in any order. */
#pragma once

#include "exec/plan.h"
#include "exec/runtime_filter.h"
#include "exec/sort/cutoff.h"
#include "storage/table/version.h"

typedef enum ConditionKind {
    CONDITION_RANGE,   /* every comparison of one column with a constant */
    CONDITION_UNEQUAL, /* a column <> a constant */
    CONDITION_RUNTIME, /* the keys of a join */
    CONDITION_CUTOFF,  /* of a top-N sort */
    CONDITION_OTHER,
} ConditionKind;

typedef struct Condition {
    ConditionKind kind;
    uint32_t ncolumns;
    uint32_t *columns; /* among those that the scan reads; a range or a key has one */
    const Expr *expr;  /* prepared; a key has none */
    ValueRange range;
    const RuntimeFilter *key;
    double cost; /* for each row, in cycles or so */
} Condition;

typedef struct Conditions {
    const ScanPlan *plan;
    Condition *items;
    uint32_t count;
} Conditions;

/* Add the conjuncts of a prepared filter. Without `find_ranges` they are all CONDITION_OTHER. */
Status conditions_add_filter(Conditions *conditions, const Expr *filter, bool find_ranges,
                             MemoryContext *memory);

Status conditions_add_runtime_filters(Conditions *conditions, const RuntimeFilter *keys,
                                      MemoryContext *memory);

/* Ranges are looked up in dictionaries, which may still be in the file. */
Status conditions_load_dictionaries(const Conditions *conditions, const Table *table);

/*
 * What a condition asks of a group's words. For the tail, `group` is NULL. `cutoff` is the caller's
 * copy of the condition's, or NULL if it has none.
 */
WordRange condition_find_words(const Conditions *conditions, const Condition *condition,
                               const Cutoff *cutoff, const RowGroup *group);

bool conditions_exclude_group(const Conditions *conditions, const RowGroup *group);

/* Shrink a column's domain to what its range leaves of it. */
Domain conditions_narrow(const Conditions *conditions, uint32_t column, Domain domain);
