/* Cutting scripts into statements. */
#include "repl/base/splitter.h"
#include "repl/tests/spawn.h"

static void
describe_pieces(Splitter *splitter, Buffer *out)
{
    ScriptPiece piece;

    while (splitter_next(splitter, &piece))
        buffer_printf(out, "%c%zu<%s>", "SC#"[piece.kind], piece.line, piece.text);
}

/* Feed `script` whole, or a line at a time. */
static Buffer
pieces_of(const char *script, bool is_fed_by_line)
{
    Splitter splitter = {0};
    Buffer out = {0};
    ScriptPiece piece;

    while (*script) {
        size_t length = is_fed_by_line ? strcspn(script, "\n") + 1 : strlen(script);

        splitter_feed(&splitter, script, length);
        describe_pieces(&splitter, &out);
        script += length;
    }
    if (splitter_rest(&splitter, &piece))
        buffer_printf(&out, "rest%zu<%s>", piece.line, piece.text);
    splitter_free(&splitter);
    return out;
}

static void
semicolons_hide_in_strings_names_and_comments(void **state)
{
    (void)state;
    Buffer pieces = pieces_of("a ';''\n\\x' \"b;\" [c;] `d;` /*/;*/ -- ;\n; -- e\n"
                              "\\f g;\n h .5\n\\i\n j; .k\n/* l;\n*/ m\n",
                              true);

    assert_string_equal(pieces.bytes, "S1<a ';''\n\\x' \"b;\" [c;] `d;` /*/;*/ -- ;\n;>#3<-- e>"
                                      "C4<\\f g;>C6<\\i>S5<h .5\n  \n j;>C7<.k>rest9<m>");
    buffer_free(&pieces);
}

static void
pieces_do_not_depend_on_how_lines_arrive(void **state)
{
    static const char *const PARTS[] = {
        ";",
        ";",
        "\n",
        "\n",
        " ",
        "'",
        "\"",
        "[",
        "]",
        "/*",
        "*/",
        "--",
        "\\",
        ".",
        "x ",
        "END",
        "CREATE TRIGGER ",
    };
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < 3000; round++) {
        Buffer script = {0};

        for (int i = 0; i < 40; i++)
            buffer_put(&script, PARTS[rand_r(&seed) % LENGTH_OF(PARTS)]);
        buffer_put(&script, "\n");

        Buffer whole = pieces_of(script.bytes, false), by_line = pieces_of(script.bytes, true);

        assert_string_equal(buffer_text(&whole), buffer_text(&by_line));
        buffer_free(&script);
        buffer_free(&whole);
        buffer_free(&by_line);
    }
}

static void
only_the_open_statement_is_held_and_none_is_scanned_again(void **state)
{
    Splitter splitter = {0};
    ScriptPiece piece;

    (void)state;
    for (int i = 0; i < 1000; i++) {
        splitter_feed(&splitter, "SELECT 1;\n", 10);
        assert_true(splitter_next(&splitter, &piece));
        assert_false(splitter_next(&splitter, &piece));
        assert_int_equal(splitter.input.length, 10);
    }
    for (size_t i = 0; i < 1000; i++) {
        splitter_feed(&splitter, i ? ";;\n" : "';\n", 3);
        assert_int_equal(splitter.scanned, 3 * i);
        assert_false(splitter_next(&splitter, &piece));
    }
    splitter_free(&splitter);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(semicolons_hide_in_strings_names_and_comments),
        cmocka_unit_test(pieces_do_not_depend_on_how_lines_arrive),
        cmocka_unit_test(only_the_open_statement_is_held_and_none_is_scanned_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
