/*
 * Domain inference: which types each kind of node can yield, and interval arithmetic on integers.
 * Intervals are worked out in 128 bits, so an end that leaves 64 shows where a row can overflow.
 */
#include "exec/expr/infer.h"

#include "exec/function/function.h"

typedef __int128 WideInteger;

typedef struct Interval {
    WideInteger min, max;
} Interval;

static const Interval ALL_INTEGERS = {INT64_MIN, INT64_MAX};

static Interval
interval_of(Domain domain)
{
    return (Interval){domain.min, domain.max};
}

static WideInteger
interval_magnitude(Interval interval)
{
    return MAX(-interval.min, interval.max);
}

static Domain
with_types(Domain domain, uint32_t types)
{
    domain.types |= types;
    return domain;
}

static Domain
integers_within(Interval interval)
{
    return domain_of_integers((int64_t)MIN(MAX(interval.min, INT64_MIN), INT64_MAX),
                              (int64_t)MIN(MAX(interval.max, INT64_MIN), INT64_MAX));
}

static Domain
only_types(Domain domain, uint32_t types)
{
    domain.types &= types;
    if (!(domain.types & MAY_BE_STRING))
        domain.max_length = 0;
    return domain;
}

/* The length of the longest value, once numbers are text. */
static uint32_t
text_length(Domain domain)
{
    uint32_t of_numbers = domain.types & MAY_BE_NUMBER ? sizeof(NumberText) : 0;

    return MAX(domain.types & MAY_BE_STRING ? domain.max_length : 0, of_numbers);
}

/* As value_to_number() converts. */
static Domain
as_numbers(Domain domain)
{
    if (domain.types & MAY_BE_STRING)
        return domain_of_types(MAY_BE_NUMBER | (domain.types & MAY_BE_NULL));
    return domain;
}

/* As value_to_integer() converts. */
static Interval
as_integers(Domain domain)
{
    return (domain.types & ~MAY_BE_NULL) == MAY_BE_INTEGER ? interval_of(domain) : ALL_INTEGERS;
}

static Interval
interval_product(Interval a, Interval b)
{
    WideInteger corners[] = {a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max};
    Interval product = {corners[0], corners[0]};

    for (size_t i = 1; i < LENGTH_OF(corners); i++)
        product = (Interval){MIN(product.min, corners[i]), MAX(product.max, corners[i])};
    return product;
}

static Interval
interval_quotient(Interval a, Interval b)
{
    int64_t min = (int64_t)a.min, max = (int64_t)a.max, low = (int64_t)b.min, high = (int64_t)b.max;

    if (low <= 0)
        return (Interval){-interval_magnitude(a), interval_magnitude(a)};
    return (Interval){MIN(min / low, min / high), MAX(max / low, max / high)};
}

/* A remainder has the sign of the dividend, and is smaller than the divisor. */
static Interval
interval_remainder(Interval a, Interval b)
{
    WideInteger largest = MAX(interval_magnitude(b) - 1, 0);

    return (Interval){MAX(MIN(a.min, 0), -largest), MIN(MAX(a.max, 0), largest)};
}

static Interval
interval_arithmetic(Arithmetic operation, Interval a, Interval b)
{
    switch (operation) {
    case ARITHMETIC_ADD:
        return (Interval){a.min + b.min, a.max + b.max};
    case ARITHMETIC_SUBTRACT:
        return (Interval){a.min - b.max, a.max - b.min};
    case ARITHMETIC_MULTIPLY:
        return interval_product(a, b);
    case ARITHMETIC_DIVIDE:
        return interval_quotient(a, b);
    case ARITHMETIC_REMAINDER:
        return interval_remainder(a, b);
    case ARITHMETIC_BIT_AND:
        if (a.min < 0 && b.min < 0)
            return ALL_INTEGERS;
        return (Interval){0, MIN(a.min < 0 ? INT64_MAX : a.max, b.min < 0 ? INT64_MAX : b.max)};
    case ARITHMETIC_SHIFT_RIGHT:
        if (b.min < 0 || b.max > 63)
            return ALL_INTEGERS;
        return (Interval){MIN(a.min >> b.min, a.min >> b.max), MAX(a.max >> b.min, a.max >> b.max)};
    default:
        return ALL_INTEGERS;
    }
}

static bool
may_be_zero(Domain number)
{
    return (number.types & MAY_BE_REAL) || (number.min <= 0 && number.max >= 0);
}

/* Beside a zero divisor, Inf - Inf and Inf * 0 are NULL. */
static bool
arithmetic_makes_null(Arithmetic operation, Domain a, Domain b)
{
    switch (operation) {
    case ARITHMETIC_ADD:
    case ARITHMETIC_SUBTRACT:
        return a.types & b.types & MAY_BE_REAL;
    case ARITHMETIC_MULTIPLY:
        return ((a.types & MAY_BE_REAL) && may_be_zero(b)) ||
               ((b.types & MAY_BE_REAL) && may_be_zero(a));
    case ARITHMETIC_DIVIDE:
    case ARITHMETIC_REMAINDER:
        return may_be_zero(b);
    default:
        return false;
    }
}

static Domain
infer_arithmetic(Arithmetic operation, Domain a, Domain b)
{
    Domain result = {0};
    uint32_t either;

    a = as_numbers(a);
    b = as_numbers(b);
    either = a.types | b.types;
    if (!(a.types & MAY_BE_NUMBER) || !(b.types & MAY_BE_NUMBER))
        return domain_of_types(MAY_BE_NULL);
    if (operation > ARITHMETIC_REMAINDER) {
        result = integers_within(interval_arithmetic(operation, as_integers(a), as_integers(b)));
        return with_types(result, either & MAY_BE_NULL);
    }
    if (a.types & b.types & MAY_BE_INTEGER) {
        Interval exact = interval_arithmetic(operation, interval_of(a), interval_of(b));

        result = integers_within(exact);
        if (exact.min < INT64_MIN || exact.max > INT64_MAX)
            result.types |= MAY_BE_REAL;
    }
    if (arithmetic_makes_null(operation, a, b))
        result.types |= MAY_BE_NULL;
    return with_types(result, either & (MAY_BE_REAL | MAY_BE_NULL));
}

static Domain
strings_up_to(uint32_t types, uint64_t length)
{
    return (Domain){.types = types, .max_length = (uint32_t)MIN(length, VALUE_MAX_BYTES)};
}

static Domain
infer_cast(Affinity affinity, Domain from)
{
    switch (affinity) {
    case AFFINITY_BLOB:
        return strings_up_to(MAY_BE_BLOB, text_length(from));
    case AFFINITY_TEXT:
        return strings_up_to(MAY_BE_TEXT, text_length(from));
    case AFFINITY_INTEGER:
        return integers_within(as_integers(from));
    case AFFINITY_REAL:
        return domain_of_types(MAY_BE_REAL);
    case AFFINITY_NUMERIC:
        return as_numbers(from);
    default:
        return from;
    }
}

static Domain
infer_affinity(Affinity affinity, Domain from)
{
    if (affinity == AFFINITY_TEXT)
        return strings_up_to(MAY_BE_TEXT | (from.types & MAY_BE_BLOB), text_length(from));
    if (affinity == AFFINITY_REAL)
        return with_types(only_types(from, MAY_BE_STRING), MAY_BE_REAL);
    return domain_union(from, domain_of_types(MAY_BE_NUMBER));
}

bool
infer_changes_nothing(const Expr *conversion)
{
    /* The types that each leaves alone. */
    static const uint8_t CAST_KEEPS[] = {
        [AFFINITY_NONE] = MAY_BE_ANY,        [AFFINITY_BLOB] = MAY_BE_BLOB,
        [AFFINITY_TEXT] = MAY_BE_TEXT,       [AFFINITY_NUMERIC] = MAY_BE_NUMBER,
        [AFFINITY_INTEGER] = MAY_BE_INTEGER, [AFFINITY_REAL] = MAY_BE_REAL,
    };
    static const uint8_t AFFINITY_KEEPS[] = {
        [AFFINITY_NONE] = MAY_BE_ANY,        [AFFINITY_BLOB] = MAY_BE_ANY,
        [AFFINITY_TEXT] = MAY_BE_TEXT,       [AFFINITY_NUMERIC] = MAY_BE_INTEGER,
        [AFFINITY_INTEGER] = MAY_BE_INTEGER, [AFFINITY_REAL] = MAY_BE_REAL,
    };
    Domain from = conversion->args[0]->domain;

    if (conversion->kind == EXPR_COLLATION_KEY)
        return conversion->collation == COLLATE_BINARY || !(from.types & MAY_BE_TEXT);
    if (conversion->kind == EXPR_CAST)
        return domain_within(from, CAST_KEEPS[conversion->affinity]);
    return domain_within(from, AFFINITY_KEEPS[conversion->affinity] | MAY_BE_BLOB);
}

static Domain
union_of_args(const Expr *expr)
{
    Domain all = {0};

    for (uint32_t i = 0; i < expr->nargs; i++)
        all = domain_union(all, expr->args[i]->domain);
    return all;
}

static Domain
infer_magnitude(Domain from)
{
    Domain result = {0};

    if (from.types & MAY_BE_INTEGER)
        result = integers_within((Interval){0, interval_magnitude(interval_of(from))});
    return with_types(result, from.types & (MAY_BE_REAL | MAY_BE_STRING) ? MAY_BE_REAL : 0);
}

static Domain
infer_function(const Expr *expr)
{
    const ScalarFunction *function = expr->call.function;
    uint32_t types = function->result_types;
    uint64_t length = 0;

    switch (function->bound) {
    case BOUND_TRUTH:
        return with_types(domain_of_integers(0, 1), types);
    case BOUND_POSITION:
        return with_types(domain_of_integers(0, text_length(expr->args[0]->domain) + 1), types);
    case BOUND_PART:
        if (!(expr->args[0]->domain.types & MAY_BE_BLOB))
            types &= MAY_BE_TEXT;
        return strings_up_to(types, text_length(expr->args[0]->domain));
    case BOUND_JOINED:
        for (uint32_t i = 0; i < expr->nargs; i++)
            length += text_length(expr->args[i]->domain);
        return strings_up_to(types, length);
    case BOUND_AN_ARGUMENT:
        return with_types(union_of_args(expr), types & MAY_BE_NULL);
    case BOUND_SAME_TYPE:
        return domain_of_types(as_numbers(expr->args[0]->domain).types | MAY_BE_NULL);
    case BOUND_MAGNITUDE:
        return infer_magnitude(expr->args[0]->domain);
    default:
        return domain_of_types(types);
    }
}

static Domain
infer_case(const Expr *expr)
{
    Domain result = expr->args[expr->nargs - 1]->domain;

    for (uint32_t i = 1; i < expr->nargs; i += 2)
        result = domain_union(result, expr->args[i]->domain);
    return result;
}

static Domain
infer_coalesce(const Expr *expr)
{
    uint32_t last_null = expr->args[expr->nargs - 1]->domain.types & MAY_BE_NULL;

    return only_types(union_of_args(expr), ~MAY_BE_NULL | last_null);
}

static Domain
infer_subquery(const Subquery *subquery)
{
    if (subquery->kind == SUBQUERY_SCALAR)
        return domain_of_types(MAY_BE_ANY);
    return with_types(domain_of_integers(0, 1), subquery->kind == SUBQUERY_IN ? MAY_BE_NULL : 0);
}

Domain
infer_domain(const Expr *expr)
{
    Domain truths = domain_of_integers(0, 1);
    uint32_t null = 0;

    for (uint32_t i = 0; i < expr->nargs; i++)
        null |= expr->args[i]->domain.types & MAY_BE_NULL;
    switch (expr->kind) {
    case EXPR_ARITHMETIC:
        return infer_arithmetic(expr->arithmetic, expr->args[0]->domain, expr->args[1]->domain);
    case EXPR_COMPARE:
        return with_types(truths, expr->comparison < COMPARE_IS ? null : 0);
    case EXPR_IS_NULL:
    case EXPR_IS_TRUE:
        return truths;
    case EXPR_CASE:
        return infer_case(expr);
    case EXPR_COALESCE:
        return infer_coalesce(expr);
    case EXPR_CAST:
        return with_types(infer_cast(expr->affinity, expr->args[0]->domain), null);
    case EXPR_AFFINITY:
        return with_types(infer_affinity(expr->affinity, expr->args[0]->domain), null);
    case EXPR_COLLATION_KEY:
        return expr->args[0]->domain;
    case EXPR_FUNCTION:
        return with_types(infer_function(expr), expr->call.function->takes_null ? 0 : null);
    case EXPR_SUBQUERY:
        return infer_subquery(expr->subquery);
    case EXPR_LET:
        return expr->args[1]->domain;
    default:
        return with_types(truths, null);
    }
}
