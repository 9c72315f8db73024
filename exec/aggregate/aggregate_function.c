/* The list of aggregate functions, and the domains of their results. */
#include "exec/aggregate/aggregate_function.h"

#include "exec/aggregate/functions/states.h"
#include "storage/value/ascii.h"

static const AggregateFunction functions[] = {
    {"avg", AGGREGATE_AVG, 1, 1, &sum_methods},
    {"corr", AGGREGATE_CORR, 2, 2, &correlation_methods},
    {"count", AGGREGATE_COUNT, 0, 1, &count_methods},
    {"group_concat", AGGREGATE_CONCAT, 1, 2, &concat_methods},
    {"max", AGGREGATE_MAX, 1, 1, &extreme_methods},
    {"median", AGGREGATE_MEDIAN, 1, 1, &percentile_methods},
    {"min", AGGREGATE_MIN, 1, 1, &extreme_methods},
    {"percentile", AGGREGATE_PERCENTILE, 2, 2, &percentile_methods},
    {"percentile_cont", AGGREGATE_PERCENTILE_CONT, 2, 2, &percentile_methods},
    {"percentile_disc", AGGREGATE_PERCENTILE_DISC, 2, 2, &percentile_methods},
    {"stddev", AGGREGATE_STDDEV_SAMP, 1, 1, &variance_methods},
    {"stddev_pop", AGGREGATE_STDDEV_POP, 1, 1, &variance_methods},
    {"stddev_samp", AGGREGATE_STDDEV_SAMP, 1, 1, &variance_methods},
    {"string_agg", AGGREGATE_CONCAT, 2, 2, &concat_methods},
    {"sum", AGGREGATE_SUM, 1, 1, &sum_methods},
    {"total", AGGREGATE_TOTAL, 1, 1, &sum_methods},
    {"var_pop", AGGREGATE_VAR_POP, 1, 1, &variance_methods},
    {"var_samp", AGGREGATE_VAR_SAMP, 1, 1, &variance_methods},
    {"variance", AGGREGATE_VAR_SAMP, 1, 1, &variance_methods},
};

const AggregateFunction *
aggregate_function_lookup(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(functions); i++) {
        if ((name[0] | 0x20) == functions[i].name[0] &&
            ascii_is_word(name, strlen(name), functions[i].name))
            return &functions[i];
    }
    return NULL;
}

const char *
aggregate_function_name(const AggregateFunction *function)
{
    return function->name;
}

const char *
aggregate_function_name_at(uint32_t index)
{
    return index < LENGTH_OF(functions) ? functions[index].name : NULL;
}

bool
aggregate_function_takes(const AggregateFunction *function, uint32_t nargs)
{
    return nargs >= function->min_args && nargs <= function->max_args;
}

static int64_t
multiply_saturating(int64_t value, uint64_t count)
{
    int64_t product;

    if (__builtin_mul_overflow(value, count, &product))
        return value < 0 ? INT64_MIN : INT64_MAX;
    return product;
}

/* Infinities of both signs add up to NULL, as do no rows. */
static Domain
sum_domain(Domain argument, uint64_t max_rows)
{
    Domain sum = domain_of_types(MAY_BE_NULL | (argument.types & MAY_BE_NUMBER));

    if (argument.types & MAY_BE_STRING)
        return domain_of_types(MAY_BE_NULL | MAY_BE_NUMBER);
    if (argument.types & MAY_BE_INTEGER) {
        sum.min = MIN(argument.min, multiply_saturating(argument.min, max_rows));
        sum.max = MAX(argument.max, multiply_saturating(argument.max, max_rows));
    }
    return sum;
}

Domain
aggregate_function_domain(const AggregateFunction *function, Domain argument, uint64_t max_rows)
{
    switch (function->kind) {
    case AGGREGATE_COUNT:
        return domain_of_integers(0, multiply_saturating(1, max_rows));
    case AGGREGATE_SUM:
        return sum_domain(argument, max_rows);
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        argument.types |= MAY_BE_NULL;
        return domain_uncoded(argument);
    case AGGREGATE_CONCAT:
        return domain_of_types(function->methods == &concat_methods ? MAY_BE_TEXT | MAY_BE_NULL
                                                                    : MAY_BE_ANY);
    default:
        return domain_of_types(MAY_BE_REAL | MAY_BE_NULL);
    }
}
