/* Parsing strict JSON into the nodes of document.h. Most of an extraction's time is spent here. */
#include "exec/json/document.h"
#include "exec/json/json5.h"

#define FIRST_CAPACITY 32

/* The state of one parse. Its functions are inlined, so that it can stay in registers. */
typedef struct JsonParser {
    JsonDocument *document;
    const char *text, *at, *end;
    JsonNode *nodes;
    uint32_t nnodes;

    /* The innermost open array or object. While it is open, its `size` names the one around it. */
    uint32_t open;
    uint32_t depth;
    char closer;
} JsonParser;

/* The next byte that is not a space, or NUL at the end. */
static ALWAYS_INLINE char
peek(JsonParser *parser)
{
    if (LIKELY(parser->at < parser->end && ' ' < *parser->at))
        return *parser->at;
    const char *token = json_skip_spaces(parser->at, parser->end);

    parser->document->has_spaces |= token > parser->at && parser->depth > 0;
    parser->at = token;
    return token < parser->end ? *token : '\0';
}

/* Add a node for the text from `start` to here. */
static ALWAYS_INLINE void
add_node(JsonParser *parser, const char *start, uint32_t size)
{
    parser->nodes[parser->nnodes++] =
        (JsonNode){(uint32_t)(start - parser->text), (uint32_t)(parser->at - parser->text), size};
}

static ALWAYS_INLINE bool
parse_key(JsonParser *parser)
{
    if (peek(parser) != '"')
        return false;
    const char *start = parser->at;

    if (!json_skip_string(&parser->at, parser->end, &parser->document->has_escaped_keys))
        return false;
    add_node(parser, start, 1);
    if (peek(parser) != ':')
        return false;
    parser->at++;
    return true;
}

static ALWAYS_INLINE bool
parse_scalar(JsonParser *parser, char first)
{
    const char *start = parser->at;
    bool is_valid, has_escapes;

    if (first == '"') {
        is_valid = json_skip_string(&parser->at, parser->end, &has_escapes);
    } else if (first <= '9') {
        is_valid = json_skip_number(&parser->at, parser->end);
    } else {
        const char *word = start;

        is_valid = json_skip_value(&word, parser->end, 0);
        parser->at = word;
    }
    add_node(parser, start, 1);
    return is_valid;
}

static ALWAYS_INLINE char
closer_of(char opener)
{
    return opener == '[' ? ']' : '}';
}

static ALWAYS_INLINE void
open_container(JsonParser *parser, char opener)
{
    add_node(parser, parser->at++, parser->open);
    parser->open = parser->nnodes - 1;
    parser->closer = closer_of(opener);
    parser->depth++;
}

static ALWAYS_INLINE void
close_container(JsonParser *parser)
{
    JsonNode *container = &parser->nodes[parser->open];
    uint32_t outer = container->size;

    container->end = (uint32_t)(++parser->at - parser->text);
    container->size = parser->nnodes - parser->open;
    parser->open = outer;
    parser->closer = closer_of(parser->text[parser->nodes[outer].start]);
    parser->depth--;
}

static NO_INLINE Status
grow(JsonDocument *document, MemoryContext *memory)
{
    size_t capacity = MAX(2 * (size_t)document->capacity, FIRST_CAPACITY);
    JsonNode *nodes;

    TRY_ALLOC(nodes, context_resize(memory, document->nodes, document->capacity * sizeof *nodes,
                                    capacity * sizeof *nodes));
    document->nodes = nodes;
    document->capacity = (uint32_t)capacity;
    return STATUS_OK;
}

/*
 * Each turn of the loop takes a key if one is due, and then opens a container, or takes a value
 * with the brackets that close after it. As in SQLite, a NUL after the document ends the text.
 */
static NO_INLINE Status
parse_strict(JsonDocument *document, Value text, MemoryContext *memory, bool *is_valid)
{
    JsonParser parser = {document, text.bytes, text.bytes, text.bytes + text.length,
                         .nodes = document->nodes};

    *is_valid = false;
    document->text = text.bytes;
    document->has_spaces = document->has_escaped_keys = false;
    for (;;) {
        if (UNLIKELY(parser.nnodes + 2 > document->capacity)) {
            TRY(grow(document, memory));
            parser.nodes = document->nodes;
        }
        if (parser.closer == '}' && !parse_key(&parser))
            return STATUS_OK;
        char first = peek(&parser);

        if (first == '[' || first == '{') {
            if (parser.depth == JSON_MAX_DEPTH)
                return STATUS_OK;
            open_container(&parser, first);
            if (peek(&parser) != parser.closer)
                continue;
        } else if (!parse_scalar(&parser, first)) {
            return STATUS_OK;
        }
        while (parser.depth > 0 && peek(&parser) != ',') {
            if (peek(&parser) != parser.closer)
                return STATUS_OK;
            close_container(&parser);
        }
        if (parser.depth == 0)
            break;
        parser.at++;
    }
    *is_valid = peek(&parser) == '\0';
    return STATUS_OK;
}

static NO_INLINE Status
parse_as_json5(JsonDocument *document, Value value, MemoryContext *memory, Error *err)
{
    NumberText digits;
    Json5Translation strict;
    bool is_valid = false;

    if (json_is_jsonb(value))
        return json_refuse_jsonb(err);
    TRY(json5_translate(value_to_text(value, &digits), memory, &strict));
    if (strict.fault == NULL)
        TRY(parse_strict(document, strict.text, memory, &is_valid));
    return is_valid ? STATUS_OK : FAIL(err, STATUS_ERROR, "malformed JSON");
}

Status
json_parse(JsonDocument *document, Value value, MemoryContext *memory, Error *err)
{
    bool is_valid = false;

    if (value.type == TYPE_TEXT)
        TRY(parse_strict(document, value, memory, &is_valid));
    return is_valid ? STATUS_OK : parse_as_json5(document, value, memory, err);
}
