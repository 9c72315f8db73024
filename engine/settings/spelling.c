/* Settings' values to text and back. Whatever is shown can be set again, and gives the same. */
#include "engine/settings/table.h"

#include "engine/parser/name.h"
#include "storage/value/value.h"

#include <math.h>
#include <stdio.h>

typedef struct Unit {
    char name[4];
    SettingType type;
    double factor;
} Unit;

/* A value is shown in the first unit that divides it. */
static const Unit units[] = {
    {"TB", SETTING_BYTES, 1024.0 * GIB},
    {"GB", SETTING_BYTES, GIB},
    {"MB", SETTING_BYTES, MIB},
    {"kB", SETTING_BYTES, KIB},
    {"B", SETTING_BYTES, 1},
    {"TiB", SETTING_BYTES, 1024.0 * GIB},
    {"GiB", SETTING_BYTES, GIB},
    {"MiB", SETTING_BYTES, MIB},
    {"KiB", SETTING_BYTES, KIB},
    {"T", SETTING_BYTES, 1024.0 * GIB},
    {"G", SETTING_BYTES, GIB},
    {"M", SETTING_BYTES, MIB},
    {"k", SETTING_BYTES, KIB},
    {"d", SETTING_MILLISECONDS, 86400000},
    {"h", SETTING_MILLISECONDS, 3600000},
    {"min", SETTING_MILLISECONDS, 60000},
    {"s", SETTING_MILLISECONDS, 1000},
    {"ms", SETTING_MILLISECONDS, 1},
    {"us", SETTING_MILLISECONDS, 0.001},
};

#define MAX_CHOICE_BYTES 32

/* The word at a position in a list of choices; false past the end. */
static bool
choice_at(const char *choices, uint32_t position, char *word, size_t capacity)
{
    for (; position > 0 && *choices != '\0'; position--) {
        choices += strcspn(choices, ",");
        choices += strspn(choices, ", ");
    }
    snprintf(word, capacity, "%.*s", (int)strcspn(choices, ","), choices);
    return *choices != '\0';
}

static bool
find_choice(const char *choices, const char *text, double *value)
{
    char word[MAX_CHOICE_BYTES];

    for (uint32_t position = 0; choice_at(choices, position, word, sizeof word); position++) {
        if (name_equal(word, text)) {
            *value = position;
            return true;
        }
    }
    return false;
}

static bool
parse_choice(const Setting *setting, const char *text, double *value)
{
    bool is_switch = name_starts_with(setting->choices, "off,");

    return find_choice(setting->choices, text, value) ||
           (is_switch &&
            (find_choice("off, on", text, value) || find_choice("false, true", text, value) ||
             find_choice("no, yes", text, value) || find_choice("0, 1", text, value)));
}

static bool
parse_unit(const Setting *setting, const char *text, double whole_bytes, double *factor)
{
    *factor = whole_bytes / 100;
    if (setting->takes_percent && strcmp(text, "%") == 0)
        return true;
    *factor = MAX(setting->bare_bytes, 1);
    if (text[0] == '\0')
        return true;
    for (size_t i = 0; i < LENGTH_OF(units); i++) {
        if (units[i].type == setting->type && name_equal(units[i].name, text)) {
            *factor = units[i].factor;
            return true;
        }
    }
    return false;
}

static bool
parse_number(const Setting *setting, const char *text, double whole_bytes, double *value)
{
    Value number;
    size_t length = number_parse_prefix(text, strlen(text), &number);
    double factor;

    if (length == 0 || !parse_unit(setting, text + length, whole_bytes, &factor))
        return false;
    *value = value_to_real(number) * factor;
    if (text[length] == '%') {
        if (value_to_real(number) > 100)
            return false;
        *value -= fmod(*value, *value >= 64.0 * MIB ? MIB : KIB); /* for SHOW to print */
    }
    if (*value < setting->min || *value > setting->max)
        return false;
    if (setting->type == SETTING_INTEGER)
        return *value == ceil(*value);
    if (setting->type != SETTING_REAL)
        *value = ceil(*value); /* upward, because 0 tends to mean "off" */
    if (setting->is_power_of_two)
        *value = (double)next_power_of_two((uint64_t)*value);
    return true;
}

Status
setting_parse(const Setting *setting, const char *text, double whole_bytes, double *value,
              Error *err)
{
    char range[96];

    if (setting->special != NULL && name_equal(setting->special, text)) {
        *value = SPECIAL_VALUE;
        return STATUS_OK;
    }
    if (setting->type == SETTING_CHOICE ? parse_choice(setting, text, value)
                                        : parse_number(setting, text, whole_bytes, value))
        return STATUS_OK;
    setting_describe_range(setting, range, sizeof range);
    return FAIL(err, STATUS_ERROR, "invalid value for %s: \"%.100s\"; it takes %s", setting->name,
                text, range);
}

static void
format_choice_set(const Setting *setting, uint64_t set, char *text, size_t capacity)
{
    text[0] = '\0';
    for (; set != 0; set &= set - 1) {
        size_t length = strlen(text);
        char word[MAX_CHOICE_BYTES];

        choice_at(setting->choices, (uint32_t)__builtin_ctzll(set), word, sizeof word);
        snprintf(text + length, capacity - length, "%s%s", length > 0 ? ", " : "", word);
    }
}

void
setting_format(const Setting *setting, double value, char *text, size_t capacity)
{
    NumberText room;
    const char *unit = "";
    int64_t integer;

    if (setting->type == SETTING_CHOICE) {
        choice_at(setting->choices, (uint32_t)value, text, capacity);
        return;
    }
    if (setting->type == SETTING_CHOICE_SET) {
        format_choice_set(setting, (uint64_t)value, text, capacity);
        return;
    }
    if (value == SPECIAL_VALUE) {
        snprintf(text, capacity, "%s", setting->special);
        return;
    }
    for (size_t i = 0; i < LENGTH_OF(units) && unit[0] == '\0' && value > 0; i++) {
        if (units[i].type == setting->type && (uint64_t)value % (uint64_t)units[i].factor == 0) {
            unit = units[i].name;
            value /= units[i].factor;
        }
    }

    Value number = real_is_integer(value, &integer) ? value_integer(integer) : value_real(value);

    snprintf(text, capacity, "%s%s", value_to_text(number, &room).bytes, unit);
}

void
setting_describe_range(const Setting *setting, char *text, size_t capacity)
{
    char min[32];
    char max[32];
    char bare[8];
    char spelling[64] = "";

    if (setting->type == SETTING_CHOICE || setting->type == SETTING_CHOICE_SET ||
        setting->type == SETTING_DIRECTORY) {
        snprintf(text, capacity, "%s",
                 setting->type == SETTING_DIRECTORY ? "a directory" : setting->choices);
        return;
    }
    setting_format(setting, setting->min, min, sizeof min);
    setting_format(setting, setting->max, max, sizeof max);
    if (setting->type == SETTING_BYTES) {
        setting_format(setting, MAX(setting->bare_bytes, 1), bare, sizeof bare);
        snprintf(spelling, sizeof spelling, " in B, kB, MB%s (a bare number is %s)",
                 setting->takes_percent ? ", GB or %" : " or GB", bare + 1);
    } else if (setting->type == SETTING_MILLISECONDS) {
        snprintf(spelling, sizeof spelling, " in ms, s, min, h or d (a bare number is ms)");
    }
    snprintf(text, capacity, "%s%s%s to %s%s", setting->special != NULL ? setting->special : "",
             setting->special != NULL ? ", or " : "", min, max, spelling);
}
