/* The shrinker of random scripts. */
#include <setjmp.h>

#include "sql-tests/generator/shrink.h"

#include <cmocka.h>

static bool
has_both_culprits(const char *plain, void *unused)
{
    (void)unused;
    return strstr(plain, "row 2;") && strstr(plain, "bad()");
}

static void
shrinking_keeps_only_what_fails(void **state)
{
    Buffer marked = {0}, plain = {0};

    (void)state;
    buffer_put(&marked, OPTIONAL OPTIONAL "row 1;" END OPTIONAL "row 2;" END END);
    buffer_put(&marked,
               QUERY "outer (" QUERY "select " EXPRESSION "f(" EXPRESSION "1 + 2" END ", ");
    buffer_put(&marked, EXPRESSION "bad()" END ")" END ", " EXPRESSION "other" END);
    buffer_put(&marked, OPTIONAL " where" END END ")" END OPTIONAL "later" END);
    shrink(&marked, 100, has_both_culprits, NULL);
    marks_strip(marked.bytes, &plain);
    assert_string_equal(plain.bytes, "row 2;select bad(), 1");
    buffer_free(&marked);
    buffer_free(&plain);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shrinking_keeps_only_what_fails)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
