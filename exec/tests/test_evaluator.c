/*
 * Random expressions over random vectors of every layout and shape. What the prepared expression
 * yields must be what a plain row-by-row reading of the original yields, and lie in its domain.
 */
#include "exec/expr/evaluator.h"
#include "exec/expr/scalar.h"
#include "shm/tests/testing.h"

#include <math.h>
#include <stdlib.h>

#define NTRIALS 4000
#define NCOLUMNS 4
#define NBATCHES 3
#define MAX_ROWS 150
#define MAX_DEPTH 4

typedef enum Flavour {
    SMALL_INTEGERS,
    ANY_INTEGERS,
    REALS,
    PRICES,
    WORDS,
    DATES,
    ANYTHING,
    NFLAVOURS,
} Flavour;

typedef struct Trial {
    uint64_t seed;
    MemoryContext *memory;
    Query query;
    Flavour flavours[NCOLUMNS];
    uint32_t ncolumns_used;
    uint32_t nlets; /* around the node being made */
    Value let_values[MAX_DEPTH + 1];
} Trial;

#define PICK(trial, choices) (choices)[random_below(&(trial)->seed, LENGTH_OF(choices))]

static uint32_t
below(Trial *trial, uint32_t bound)
{
    return (uint32_t)random_below(&trial->seed, MAX(bound, 1));
}

static void *
allocate(Trial *trial, size_t size_bytes)
{
    void *chunk = context_alloc_zero(trial->memory, size_bytes);

    if (chunk == NULL)
        abort();
    return chunk;
}

static Value
text_of(const char *text)
{
    return value_text(text, (uint32_t)strlen(text));
}

static Value
random_word(Trial *trial)
{
    static const char *const PARTS[] = {"a", "b", "A", "ab", "1", " ", "\xc3\xa9", "a long part, "};
    char *word = allocate(trial, 128), *end = word;

    for (uint32_t n = below(trial, below(trial, 3) == 0 ? 9 : 3); n > 0; n--)
        end = below(trial, 40) == 0 ? end + 1 : stpcpy(end, PICK(trial, PARTS));
    return value_text(word, (uint32_t)(end - word));
}

static Value
random_value(Trial *trial, Flavour flavour)
{
    static const int64_t EDGES[] = {INT64_MIN, INT64_MAX, MAX_EXACT_INTEGER, MAX_EXACT_INTEGER + 1,
                                    -94906267, 94906267,  (int64_t)1 << 51,  3037000500};
    static const double ODD_REALS[] = {0.0, -0.0, 2.0, 0x1p53, 0x1p63, -1e300, INFINITY, 1e-300};
    static const char *const DAYS[] = {"1995-03-15", "1996-02-29", "1998-12-31", "2000-04-30"};
    static const char *const ODD_DAYS[] = {"1995-02-29", "1995-04-31", "1995-13-01", "12:00"};
    int64_t small = (int64_t)below(trial, 13) - 4;
    bool odd = below(trial, 12) == 0;

    switch (flavour == ANYTHING ? below(trial, NFLAVOURS) : flavour) {
    case SMALL_INTEGERS:
        return value_integer(small);
    case ANY_INTEGERS:
        return value_integer(odd ? PICK(trial, EDGES) : small * below(trial, 100000));
    case REALS:
        return value_real(odd ? PICK(trial, ODD_REALS) : (double)small / 4);
    case PRICES:
        if (below(trial, 2) == 0)
            return value_real((double)small + 0.25);
        return value_integer(odd ? 94906267 : small);
    case WORDS:
        return random_word(trial);
    case DATES:
        return text_of(below(trial, 200) == 0 ? PICK(trial, ODD_DAYS) : PICK(trial, DAYS));
    default:
        return odd ? value_blob("1a", 2) : value_null();
    }
}

static Vector
random_vector(Trial *trial, Flavour flavour, uint32_t nrows)
{
    Shape shape = below(trial, 8) == 0   ? SHAPE_CONSTANT
                  : below(trial, 3) == 0 ? SHAPE_DICTIONARY
                                         : 0;
    uint32_t nentries = shape == SHAPE_FLAT ? nrows : 1 + below(trial, MAX_ROWS);
    bool has_nulls = below(trial, 3) == 0;
    VectorBuffer buffer;
    Vector vector;

    assert_ok(vector_buffer_init(&buffer, MAX_ROWS, trial->memory));
    for (uint32_t i = 0; i < nentries; i++)
        buffer.values[i] =
            has_nulls && below(trial, 4) == 0 ? value_null() : random_value(trial, flavour);
    if (below(trial, 12) == 0)
        vector = (Vector){LAYOUT_TAGGED, .values = buffer.values};
    else
        vector = vector_from_values(buffer.values, nentries, &buffer);
    for (uint32_t i = 0; i < MAX_ROWS; i++)
        buffer.codes[i] = below(trial, nentries);
    vector.shape = shape;
    vector.codes = buffer.codes;
    vector.nentries = nentries;
    if (shape == SHAPE_DICTIONARY && below(trial, 4) > 0)
        vector.dictionary_id = query_new_dictionary_id(&trial->query);
    return vector;
}

static Expr *
make(Trial *trial, ExprKind kind, uint32_t nargs)
{
    Expr *expr = allocate(trial, sizeof *expr);

    *expr = (Expr){.kind = kind, .nargs = nargs, .args = allocate(trial, nargs * sizeof(Expr *))};
    return expr;
}

static Expr *
constant(Trial *trial, Value value)
{
    Expr *expr = make(trial, EXPR_CONSTANT, 0);

    expr->constant = value;
    return expr;
}

static Expr *
random_constant(Trial *trial)
{
    Flavour like_a_column = trial->flavours[below(trial, trial->ncolumns_used)];

    return constant(trial, random_value(trial, below(trial, 3) > 0 ? like_a_column : ANYTHING));
}

static Expr *
random_leaf(Trial *trial)
{
    Expr *expr;

    if (below(trial, 3) == 0)
        return random_constant(trial);
    if (trial->nlets > 0 && below(trial, 2) == 0) {
        expr = make(trial, EXPR_LET_VALUE, 0);
        expr->let = below(trial, trial->nlets);
        return expr;
    }
    expr = make(trial, EXPR_COLUMN, 0);
    expr->column.index = below(trial, trial->ncolumns_used);
    return expr;
}

static Expr *random_expr(Trial *trial, uint32_t depth);

static Expr *
random_node(Trial *trial, ExprKind kind, uint32_t nargs, uint32_t depth)
{
    Expr *expr = make(trial, kind, nargs);

    for (uint32_t i = 0; i < nargs; i++)
        expr->args[i] = random_expr(trial, depth - 1);
    return expr;
}

static Expr *
random_call(Trial *trial, uint32_t depth)
{
    static const struct {
        const char *name;
        uint32_t nargs;
        const char *first; /* a constant first argument, or NULL */
    } CALLS[] = {
        {"abs", 1, NULL},         {"min", 2, NULL},      {"round", 1, NULL},
        {"round", 2, NULL},       {"floor", 1, NULL},    {"ln", 1, NULL},
        {"pow", 2, NULL},         {"length", 1, NULL},   {"substr", 2, NULL},
        {"substr", 3, NULL},      {"||", 2, NULL},       {"nullif", 2, NULL},
        {"max", 2, NULL},         {"trim", 1, NULL},     {"instr", 2, NULL},
        {"like", 2, "%ab%"},      {"like", 2, "a%b"},    {"like", 2, "%a_1%b%"},
        {"like", 2, "a lo%"},     {"like", 2, "_"},      {"like", 2, "%\xc3\xa9"},
        {"glob", 2, "*[ab]1*"},   {"strftime", 2, "%Y"}, {"strftime", 2, "%d"},
        {"strftime", 2, "%Y-%m"},
    };
    uint32_t which = below(trial, LENGTH_OF(CALLS));
    Expr *expr = random_node(trial, EXPR_FUNCTION, CALLS[which].nargs, depth);

    expr->call.function = function_lookup(CALLS[which].name);
    if (CALLS[which].first != NULL)
        expr->args[0] = constant(trial, text_of(CALLS[which].first));
    for (uint32_t i = 1; strcmp(CALLS[which].name, "substr") == 0 && i < expr->nargs; i++)
        expr->args[i] = constant(trial, random_value(trial, SMALL_INTEGERS));
    return expr;
}

static Expr *
random_in_list(Trial *trial, uint32_t depth)
{
    Expr *expr = random_node(trial, EXPR_IN_LIST, 1 + below(trial, 5), depth);

    if (below(trial, 4) > 0)
        for (uint32_t i = 1; i < expr->nargs; i++)
            expr->args[i] = random_constant(trial);
    return expr;
}

static Expr *
random_let(Trial *trial, uint32_t depth)
{
    Expr *expr = make(trial, EXPR_LET, 2);

    expr->args[0] = random_expr(trial, depth - 1);
    expr->let = trial->nlets++;
    expr->args[1] = random_expr(trial, depth - 1);
    trial->nlets--;
    return expr;
}

static Expr *
random_expr(Trial *trial, uint32_t depth)
{
    static const ExprKind UNARY[] = {EXPR_NOT, EXPR_IS_NULL, EXPR_IS_TRUE};
    Expr *expr;

    switch (depth == 0 ? UINT32_MAX : below(trial, 17)) {
    case 0:
    case 1:
    case 2:
        expr = random_node(trial, EXPR_ARITHMETIC, 2, depth);
        expr->arithmetic = below(trial, below(trial, 3) > 0 ? 4 : ARITHMETIC_SHIFT_RIGHT + 1);
        return expr;
    case 3:
    case 4:
        expr = random_node(trial, EXPR_COMPARE, 2, depth);
        expr->comparison = below(trial, COMPARE_IS_NOT + 1);
        return expr;
    case 5:
        return random_node(trial, EXPR_AND + below(trial, 2), 2 + below(trial, 2), depth);
    case 6:
        return random_node(trial, PICK(trial, UNARY), 1, depth);
    case 7:
        return random_node(trial, EXPR_CASE, 3 + 2 * below(trial, 2), depth);
    case 8:
        return random_node(trial, EXPR_COALESCE, 2 + below(trial, 2), depth);
    case 9:
        expr = random_node(trial, EXPR_CAST + below(trial, 2), 1, depth);
        expr->affinity = below(trial, AFFINITY_REAL + 1);
        return expr;
    case 10:
        return random_in_list(trial, depth);
    case 11:
        return random_let(trial, depth);
    case 12:
    case 13:
        return random_call(trial, depth);
    default:
        return random_leaf(trial);
    }
}

/* Sets `*failed` if an operand that this row reaches fails. */
static Value interpret(Trial *trial, const Expr *expr, const Batch *batch, uint32_t row,
                       bool *failed);

static Value
interpret_lazy(Trial *trial, const Expr *expr, const Batch *batch, uint32_t row, bool *failed)
{
    Truth truth = truth_of(expr->kind == EXPR_AND);
    Value first = interpret(trial, expr->args[0], batch, row, failed), value = first;

    for (uint32_t i = 0; i < expr->nargs; i++) {
        if (i > 0)
            value = interpret(trial, expr->args[i], batch, row, failed);
        if (expr->kind == EXPR_CASE) {
            if (i + 1 == expr->nargs)
                return value;
            if (value_is_true(value))
                return interpret(trial, expr->args[i + 1], batch, row, failed);
            i++;
        } else if (expr->kind == EXPR_COALESCE) {
            if (value.type != TYPE_NULL || i + 1 == expr->nargs)
                return value;
        } else if (expr->kind == EXPR_AND) {
            truth = MIN(truth, truth_of_value(value));
        } else if (expr->kind == EXPR_OR) {
            truth = MAX(truth, truth_of_value(value));
        } else if (i > 0) {
            truth = MAX(truth, truth_of_comparison(COMPARE_EQUAL, first, value));
        }
    }
    return truth_to_value(truth);
}

static Value
interpret(Trial *trial, const Expr *expr, const Batch *batch, uint32_t row, bool *failed)
{
    Value args[3], result = value_null();
    Error err;
    FunctionCall call = {.args = args,
                         .nargs = expr->nargs,
                         .memory = trial->memory,
                         .query = &trial->query,
                         .err = &err};

    switch (expr->kind) {
    case EXPR_CONSTANT:
        return expr->constant;
    case EXPR_COLUMN:
        return vector_value(&batch->columns[expr->column.index], row);
    case EXPR_LET_VALUE:
        return trial->let_values[expr->let];
    case EXPR_LET:
        trial->let_values[expr->let] = interpret(trial, expr->args[0], batch, row, failed);
        return interpret(trial, expr->args[1], batch, row, failed);
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_CASE:
    case EXPR_COALESCE:
    case EXPR_IN_LIST:
        return interpret_lazy(trial, expr, batch, row, failed);
    default:
        for (uint32_t i = 0; i < expr->nargs; i++)
            args[i] = interpret(trial, expr->args[i], batch, row, failed);
        *failed |= scalar_apply(expr, &call, &result) != STATUS_OK;
        return result;
    }
}

/* The second batch repeats the dictionaries of the first, so that remembered results are used. */
static void
make_batches(Trial *trial, Batch *batches, Domain *domains)
{
    for (uint32_t b = 0; b < NBATCHES; b++) {
        batches[b] = (Batch){allocate(trial, NCOLUMNS * sizeof(Vector)), NCOLUMNS,
                             .nrows = 1 + below(trial, below(trial, 2) ? MAX_ROWS : 20)};
        for (uint32_t c = 0; c < NCOLUMNS; c++) {
            Vector *column = &batches[b].columns[c];

            if (b == 1 && batches[0].columns[c].shape == SHAPE_DICTIONARY)
                *column = batches[0].columns[c];
            else
                *column = random_vector(trial, trial->flavours[c], batches[b].nrows);
            domains[c] = domain_union(domains[c], domain_of_vector(column, batches[b].nrows));
        }
    }
}

/* Returns the number of rows checked. */
static uint32_t
check_batch(Trial *trial, const Expr *expr, const Expr *prepared, Evaluator *const *evaluators,
            const Batch *batch)
{
    Value expected[MAX_ROWS];
    uint32_t selection[MAX_ROWS], nselected, ntrue = 0;
    bool failed = false;
    Vector result;
    Error err;

    for (uint32_t row = 0; row < batch->nrows; row++)
        expected[row] = interpret(trial, expr, batch, row, &failed);
    if (failed)
        return 0;
    assert_ok(evaluator_run(evaluators[0], batch, &result, &err));
    assert_ok(evaluator_select(evaluators[1], batch, selection, &nselected, &err));
    for (uint32_t row = 0; row < batch->nrows; row++) {
        Value found = vector_value(&result, row);

        assert_int_equal(found.type, expected[row].type);
        assert_int_equal(value_compare(found, expected[row], COLLATE_BINARY), 0);
        assert_true(domain_contains(prepared->domain, domain_of_value(found)));
        if (value_is_true(expected[row]))
            assert_true(ntrue < nselected && selection[ntrue++] == row);
    }
    assert_int_equal(ntrue, nselected);
    return batch->nrows;
}

static uint32_t
run_trial(uint64_t seed, MemoryContext *memory)
{
    /* With no room for strings, conditions go in short pieces. */
    Trial trial = {.seed = seed,
                   .memory = memory,
                   .query.batch_bytes = seed % 3 != 0 ? GIB : 0,
                   .query.settings = {.vector_size = MAX_VECTOR_SIZE,
                                      .fast_paths.disabled = seed % 8 == 0 ? ALL_FAST_PATHS : 0}};
    Scope scope = {.query = &trial.query};
    Domain domains[NCOLUMNS] = {0};
    Batch batches[NBATCHES];
    Evaluator *evaluators[2];
    const Expr *expr, *prepared;
    uint32_t nchecked = 0;
    Error err;

    for (uint32_t c = 0; c < NCOLUMNS; c++)
        trial.flavours[c] = c % 2 == 1 ? trial.flavours[c - 1] : below(&trial, NFLAVOURS);
    trial.ncolumns_used = 1 + below(&trial, NCOLUMNS);
    make_batches(&trial, batches, domains);
    expr = random_expr(&trial, 1 + below(&trial, MAX_DEPTH));
    assert_ok(expr_prepare(&scope, expr, domains, memory, &prepared, &err));
    for (size_t i = 0; i < LENGTH_OF(evaluators); i++)
        assert_ok(evaluator_open(&scope, prepared, memory, &evaluators[i]));
    for (uint32_t b = 0; b < NBATCHES; b++)
        nchecked += check_batch(&trial, expr, prepared, evaluators, &batches[b]);
    return nchecked;
}

static void
vectors_agree_with_rows(void **state)
{
    MemoryContext *memory = context_create_root(*state, DSM_QUERY, CONTEXT_BUMP, "Trial");
    uint64_t nchecked = 0;

    for (uint64_t seed = 0; seed < NTRIALS; seed++) {
        nchecked += run_trial(seed, memory);
        context_reset(memory);
    }
    context_delete(memory);
    assert_true(nchecked > (uint64_t)NTRIALS * 100);
}

static void
a_long_sum_holds_few_buffers(void **state)
{
    Trial trial = {.memory = context_create_root(*state, DSM_QUERY, CONTEXT_BUMP, "Trial")};
    uint32_t nrows = 2048, nterms = 900;
    int64_t *integers = allocate(&trial, nrows * sizeof *integers);
    Vector column = {LAYOUT_INTEGER, .integers = integers}, result;
    Domain domain = domain_of_integers(0, 1);
    Scope scope = {.query = &trial.query};
    const Expr *term = make(&trial, EXPR_COLUMN, 0), *sum = term;
    Evaluator *evaluator;
    Error err;

    trial.query.settings = (ExecSettings){.vector_size = MAX_VECTOR_SIZE};
    integers[nrows - 1] = 1;
    for (uint32_t i = 1; i < nterms; i++) {
        Expr *longer = make(&trial, EXPR_ARITHMETIC, 2);

        longer->args[0] = sum;
        longer->args[1] = term;
        sum = longer;
    }
    assert_ok(expr_prepare(&scope, sum, &domain, trial.memory, &sum, &err));
    assert_ok(evaluator_open(&scope, sum, trial.memory, &evaluator));
    assert_ok(evaluator_run(evaluator, &(Batch){&column, 1, .nrows = nrows}, &result, &err));
    assert_int_equal(vector_value(&result, nrows - 1).integer, nterms);
    assert_true(context_bytes(trial.memory) < 2 * MIB);
    context_delete(trial.memory);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        dsm_test(vectors_agree_with_rows),
        dsm_test(a_long_sum_holds_few_buffers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
