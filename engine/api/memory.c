/* Memory and text that the program owns. They may outlive a database, so no limit counts them. */
#include "engine/sheaf.h"
#include "exec/function/printf.h"
#include "shm/base/system.h"
#include "storage/value/utf8.h"

void *
sheaf_realloc64(void *memory, sheaf_uint64 nbytes)
{
    if (nbytes > 0)
        return system_resize(memory, nbytes);
    system_free(memory);
    return NULL;
}

void *
sheaf_realloc(void *memory, int nbytes)
{
    return sheaf_realloc64(memory, (sheaf_uint64)MAX(nbytes, 0));
}

void *
sheaf_malloc64(sheaf_uint64 nbytes)
{
    return sheaf_realloc64(NULL, nbytes);
}

void *
sheaf_malloc(int nbytes)
{
    return sheaf_realloc(NULL, nbytes);
}

void
sheaf_free(void *memory)
{
    system_free(memory);
}

/* The arguments of sheaf_mprintf(), whose types only the format tells. */
typedef struct CArguments {
    va_list list;
    char character[4]; /* of the last %c, in UTF-8 */
    char *owned;       /* the text of the last %z, which is freed once it has been printed */
} CArguments;

// NOLINTBEGIN(clang-analyzer-valist.Uninitialized): sheaf_vmprintf() has started the list
static Value
read_text(CArguments *arguments, const PrintfConversion *conversion)
{
    char *text = va_arg(arguments->list, char *);
    size_t most_bytes = VALUE_MAX_BYTES + 1;

    if (conversion->precision >= 0)
        most_bytes =
            MIN(most_bytes, (size_t)conversion->precision * (conversion->extended ? 4 : 1));
    if (conversion->letter == 'z') {
        sheaf_free(arguments->owned);
        arguments->owned = text;
    }
    return text != NULL ? value_text(text, (uint32_t)strnlen(text, most_bytes)) : value_null();
}

static Value
read_argument(void *source, const PrintfConversion *conversion)
{
    CArguments *arguments = source;
    char letter = conversion->letter;

    if (strchr("szqQw", letter))
        return read_text(arguments, conversion);
    if (strchr("feEgG", letter))
        return value_real(va_arg(arguments->list, double));
    if (strchr("pn", letter))
        return value_integer((int64_t)(uintptr_t)va_arg(arguments->list, void *));
    if (conversion->is_long)
        return value_integer(va_arg(arguments->list, int64_t));
    int integer = va_arg(arguments->list, int);

    if (letter == 'c')
        return value_text(arguments->character,
                          utf8_write((uint32_t)integer, arguments->character));
    return value_integer(strchr("uxXo", letter) ? (int64_t)(unsigned)integer : integer);
}
// NOLINTEND(clang-analyzer-valist.Uninitialized)

char *
sheaf_vmprintf(const char *format, va_list list)
{
    CArguments arguments = {0};
    Builder builder;

    builder_init(&builder, NULL);
    va_copy(arguments.list, list);
    printf_append_from(&builder, format, read_argument, &arguments);
    va_end(arguments.list);
    sheaf_free(arguments.owned);
    return builder_hand_over(&builder);
}

char *
sheaf_mprintf(const char *format, ...)
{
    va_list list;

    va_start(list, format);
    char *text = sheaf_vmprintf(format, list);

    va_end(list);
    return text;
}

char *
sheaf_vsnprintf(int size, char *buffer, const char *format, va_list list)
{
    if (size <= 0)
        return buffer;
    char *text = sheaf_vmprintf(format, list);

    buffer[0] = '\0';
    if (text != NULL)
        strncat(buffer, text, (size_t)size - 1);
    sheaf_free(text);
    return buffer;
}

char *
sheaf_snprintf(int size, char *buffer, const char *format, ...)
{
    va_list list;

    va_start(list, format);
    sheaf_vsnprintf(size, buffer, format, list);
    va_end(list);
    return buffer;
}
