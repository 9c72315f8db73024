/* Building the tree of fields from the footer's list of them, which is in depth-first order. */
#include "storage/formats/parquet/schema.h"

#include "storage/formats/parquet/thrift.h"
#include "storage/source/columns.h"

/* Of groups inside groups; a list takes two. Reading and spelling them both recurse. */
#define MAX_DEPTH 128
#define MAX_DECIMAL_SCALE 300

typedef struct SchemaElement {
    Value name;
    Repetition repetition;
    uint32_t nchildren, fixed_bytes;
    bool has_type;
    PhysicalType physical;
    Annotation annotation;
} SchemaElement;

typedef struct SchemaParser {
    const ParquetFile *file;
    ThriftItem elements;
    uint32_t nunclaimed; /* of the elements: those that no group has counted as its children */
    bool binary_as_string;
    MemoryContext *memory;
    const ParquetField **leaves;
    uint32_t nleaves;
} SchemaParser;

static Annotation
annotation_of_converted(uint64_t converted, int32_t scale)
{
    static const struct {
        uint8_t kind, scale;
    } meanings[] = {
        [CONVERTED_UTF8] = {LOGICAL_STRING, 0},
        [CONVERTED_MAP] = {LOGICAL_MAP, 0},
        [CONVERTED_MAP_KEY_VALUE] = {LOGICAL_MAP, 0},
        [CONVERTED_LIST] = {LOGICAL_LIST, 0},
        [CONVERTED_ENUM] = {LOGICAL_ENUM, 0},
        [CONVERTED_DATE] = {LOGICAL_DATE, 0},
        [CONVERTED_TIME_MILLIS] = {LOGICAL_TIME, 3},
        [CONVERTED_TIME_MICROS] = {LOGICAL_TIME, 6},
        [CONVERTED_TIMESTAMP_MILLIS] = {LOGICAL_TIMESTAMP, 3},
        [CONVERTED_TIMESTAMP_MICROS] = {LOGICAL_TIMESTAMP, 6},
        [CONVERTED_JSON] = {LOGICAL_JSON, 0},
        [CONVERTED_BSON] = {LOGICAL_BSON, 0},
        [CONVERTED_INTERVAL] = {LOGICAL_INTERVAL, 0},
    };

    if (converted == CONVERTED_DECIMAL)
        return (Annotation){LOGICAL_DECIMAL, .scale = scale};
    if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64)
        return (Annotation){LOGICAL_INTEGER, .is_unsigned = converted <= CONVERTED_UINT_64};
    if (converted >= LENGTH_OF(meanings))
        return (Annotation){.kind = LOGICAL_NONE};
    return (Annotation){meanings[converted].kind, .scale = meanings[converted].scale};
}

static int32_t
read_time_digits(ThriftItem *item)
{
    int32_t unit = 0;

    for (ThriftItem field = thrift_fields(item); thrift_next(&field);)
        unit = field.id;
    item->bytes->has_failed |= unit < UNIT_MILLISECONDS || unit > UNIT_NANOSECONDS;
    return 3 * unit;
}

static Annotation
read_logical_type(ThriftItem *item)
{
    Annotation found = {.kind = LOGICAL_NONE};

    for (ThriftItem member = thrift_fields(item); thrift_next(&member);) {
        bool is_moment = member.id == LOGICAL_TIME || member.id == LOGICAL_TIMESTAMP;

        found = (Annotation){.kind = (uint16_t)member.id};
        for (ThriftItem field = thrift_fields(&member); thrift_next(&field);) {
            if (found.kind == LOGICAL_DECIMAL && field.id == DECIMAL_TYPE_SCALE)
                found.scale = (int32_t)thrift_count(&field, MAX_DECIMAL_SCALE);
            else if (found.kind == LOGICAL_INTEGER && field.id == INT_TYPE_IS_SIGNED)
                found.is_unsigned = !thrift_boolean(&field);
            else if (is_moment && field.id == TIME_TYPE_UNIT)
                found.scale = read_time_digits(&field);
        }
    }
    return found;
}

static SchemaElement
read_element(ThriftItem *item)
{
    SchemaElement element = {.name = value_blob("", 0)};
    uint64_t converted = UINT64_MAX;
    int32_t scale = 0;

    for (ThriftItem field = thrift_fields(item); thrift_next(&field);) {
        switch (field.id) {
        case ELEMENT_TYPE:
            element.physical = thrift_count(&field, PHYSICAL_FIXED_BYTES);
            element.has_type = true;
            break;
        case ELEMENT_TYPE_LENGTH:
            element.fixed_bytes = (uint32_t)thrift_integer(&field);
            break;
        case ELEMENT_REPETITION:
            element.repetition = thrift_count(&field, REPETITION_REPEATED);
            break;
        case ELEMENT_NAME:
            element.name = thrift_bytes(&field);
            break;
        case ELEMENT_NUM_CHILDREN:
            element.nchildren = (uint32_t)thrift_count(&field, INT32_MAX);
            break;
        case ELEMENT_CONVERTED_TYPE:
            converted = (uint64_t)thrift_integer(&field);
            break;
        case ELEMENT_SCALE:
            scale = (int32_t)thrift_integer(&field);
            break;
        case ELEMENT_LOGICAL_TYPE:
            element.annotation = read_logical_type(&field);
            break;
        default:
            break;
        }
    }
    if (element.annotation.kind == LOGICAL_NONE)
        element.annotation = annotation_of_converted(converted, scale);
    item->bytes->has_failed |=
        element.annotation.scale < 0 || element.annotation.scale > MAX_DECIMAL_SCALE ||
        (element.physical == PHYSICAL_FIXED_BYTES && element.fixed_bytes > VALUE_MAX_BYTES);
    return element;
}

/*
 * A list is a group, a repeated group, and the item. In older files the repeated field is the item
 * itself, and these are the format's rules for telling.
 */
static bool
is_item_itself(const ParquetField *list, const ParquetField *repeated)
{
    size_t length = strlen(list->name);

    return repeated->nchildren != 1 || repeated->children[0].repetition == REPETITION_REPEATED ||
           strcmp(repeated->name, "array") == 0 ||
           (strncmp(repeated->name, list->name, length) == 0 &&
            strcmp(repeated->name + length, "_tuple") == 0);
}

/* A group that does not have the form that its annotation asks for stays a struct. */
static void
choose_shape(ParquetField *group, LogicalKind kind)
{
    ParquetField *repeated = &group->children[0];

    if ((kind != LOGICAL_LIST && kind != LOGICAL_MAP) || group->nchildren != 1 ||
        repeated->repetition != REPETITION_REPEATED)
        return;
    group->shape = FIELD_WRAPPER;
    if (kind == LOGICAL_MAP && repeated->nchildren == 2)
        repeated->shape = FIELD_MAP_ENTRY;
    else if (!is_item_itself(group, repeated))
        repeated->shape = FIELD_WRAPPER;
}

static Status
add_leaf(SchemaParser *parser, const SchemaElement *element, ParquetField *leaf)
{
    Annotation annotation = element->annotation;

    if (parser->binary_as_string && element->physical == PHYSICAL_BYTE_ARRAY &&
        annotation.kind == LOGICAL_NONE)
        annotation.kind = LOGICAL_STRING;
    leaf->refusal =
        leaf_type_init(&leaf->type, element->physical, element->fixed_bytes, annotation);
    leaf->nleaves = 1;
    TRY_APPEND(parser->leaves, parser->nleaves, leaf, parser->memory);
    return STATUS_OK;
}

/* Read a field and all below it. The root has no parent. */
static Status
read_field(SchemaParser *parser, const ParquetField *parent, uint32_t depth, ParquetField *field,
           Error *err)
{
    SchemaElement element;

    thrift_next(&parser->elements);
    element = read_element(&parser->elements);
    if (parser->elements.bytes->has_failed || element.nchildren > parser->nunclaimed)
        return parquet_file_fail(parser->file, "its schema cannot be read", err);
    if (depth > MAX_DEPTH)
        return FAIL(err, STATUS_TOO_BIG, "%s has fields that are nested more than %d deep",
                    parser->file->name, MAX_DEPTH);
    if (parent == NULL && element.nchildren > SOURCE_MAX_COLUMNS)
        return FAIL(err, STATUS_TOO_BIG, "%s has more than %d columns", parser->file->name,
                    SOURCE_MAX_COLUMNS);
    parser->nunclaimed -= element.nchildren;
    *field = (ParquetField){.nchildren = element.nchildren, .first_leaf = parser->nleaves};
    TRY_ALLOC(field->name,
              context_copy_text(parser->memory, element.name.bytes, element.name.length));
    if (parent != NULL) {
        field->repetition = element.repetition;
        field->definition_level =
            parent->definition_level + (field->repetition != REPETITION_REQUIRED);
        field->repetition_level =
            parent->repetition_level + (field->repetition == REPETITION_REPEATED);
    }
    if (element.nchildren == 0 && element.has_type && parent != NULL)
        return add_leaf(parser, &element, field);
    field->shape = FIELD_STRUCT;
    if (element.annotation.kind == LOGICAL_VARIANT)
        field->refusal = "the type VARIANT";
    if (element.nchildren == 0) {
        field->refusal = "a struct without fields";
        return STATUS_OK;
    }
    TRY_NEW_DIRTY(field->children, field->nchildren, parser->memory);
    for (uint32_t i = 0; i < field->nchildren; i++) {
        TRY(read_field(parser, field, depth + 1, &field->children[i], err));
        if (field->refusal == NULL)
            field->refusal = field->children[i].refusal;
    }
    field->nleaves = parser->nleaves - field->first_leaf;
    if (parent != NULL)
        choose_shape(field, element.annotation.kind);
    return STATUS_OK;
}

Status
parquet_schema_read(const ParquetFile *file, Value encoded, bool binary_as_string,
                    MemoryContext *memory, const ParquetSchema **schema, Error *err)
{
    ByteReader bytes = {(const uint8_t *)encoded.bytes,
                        .end = (const uint8_t *)encoded.bytes + encoded.length};
    ThriftItem list = {&bytes, THRIFT_LIST, .is_unread = true};
    SchemaParser parser = {file, thrift_list(&list), .binary_as_string = binary_as_string,
                           .memory = memory};
    ParquetSchema *made;

    TRY_NEW(made, memory);
    parser.nunclaimed = MAX(parser.elements.count, 1) - 1;
    TRY(read_field(&parser, NULL, 0, &made->root, err));
    made->leaves = parser.leaves;
    made->encoded = encoded;
    TRY_ALLOC(made->encoded.bytes, context_copy(memory, encoded.bytes, encoded.length));
    *schema = made;
    return STATUS_OK;
}
