/*
 * The input is a value for every setting, and a name. Nothing is set. What parses must lie in the
 * setting's range, and be shown in a way that parses to the same.
 */
#include "engine/settings/settings.h"
#include "engine/settings/table.h"
#include "engine/tests/fuzz/target.h"

#include <stdlib.h>

static void
try_value(const Setting *setting, const char *text)
{
    double value, again;
    char shown[64];
    Error err;

    if (setting->type == SETTING_DIRECTORY ||
        setting_parse(setting, text, GIB, &value, &err) != STATUS_OK)
        return;
    demand(setting->type == SETTING_CHOICE ||
               (value == SPECIAL_VALUE && setting->special != NULL) ||
               (value >= setting->min && value <= setting->max),
           "a value is out of range");
    setting_format(setting, value, shown, sizeof shown);
    demand(setting_parse(setting, shown, GIB, &again, &err) == STATUS_OK && again == value,
           "what is shown does not parse to the same");
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char *text = text_of(data, size_bytes);
    uint32_t id;
    Error err;

    for (id = 0; id < NSETTINGS; id++)
        try_value(&setting_table[id], text);
    if (setting_find(text, &id, &err) == STATUS_OK)
        demand(id < NSETTINGS, "a name has no setting");
    free(text);
    return 0;
}
