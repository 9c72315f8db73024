/* The generator's dice and its pen. */
#include "sql-tests/generator/generator.h"

/* SplitMix64 (Steele, Lea and Flood, 2014), for which neighbouring seeds are fine. */
uint64_t
below(Generator *gen, uint64_t bound)
{
    uint64_t bits = gen->state += 0x9E3779B97F4A7C15;

    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bound ? (bits ^ bits >> 31) % bound : 0;
}

int
between(Generator *gen, int low, int high)
{
    return low + (int)below(gen, high - low + 1);
}

bool
percent(Generator *gen, int chance)
{
    return between(gen, 1, 100) <= chance;
}

static const char *
adopt(Generator *gen, char *text)
{
    gen->kept = must_grow(gen->kept, gen->nkept, &gen->kept_capacity, sizeof(char *));
    return gen->kept[gen->nkept++] = text;
}

const char *
one_of(Generator *gen, const char *alternatives)
{
    char separator = strchr(alternatives, '\t') ? '\t' : '|';
    int count = 1;

    for (const char *at = alternatives; *at; at++)
        count += *at == separator;
    for (int skipped = (int)below(gen, count); skipped > 0; skipped--)
        alternatives = strchrnul(alternatives, separator) + 1;
    return adopt(gen, must_copy(alternatives, strchrnul(alternatives, separator) - alternatives));
}

void
emit(Generator *gen, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(gen->out, format, arguments);
    va_end(arguments);
}

const char *
keep(Generator *gen, const char *format, ...)
{
    va_list arguments;
    Buffer text = {0};

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return adopt(gen, text.bytes);
}

const char *
take_since(Generator *gen, size_t length)
{
    const char *text = keep(gen, "%s", buffer_text(gen->out) + length);

    buffer_truncate(gen->out, length);
    return text;
}

void
emit_halves(Generator *gen, int count, void (*emit_item)(Generator *, void *), void *argument)
{
    if (count == 0)
        return;
    emit(gen, OPTIONAL);
    if (count == 1) {
        emit_item(gen, argument);
    } else {
        emit_halves(gen, count / 2, emit_item, argument);
        emit_halves(gen, count - count / 2, emit_item, argument);
    }
    emit(gen, END);
}
