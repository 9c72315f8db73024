/* The input is a script. It is parsed, bound and run, restricted so that it can reach no file. */
#include "engine/tests/fuzz/target.h"

#include <stdlib.h>

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    char *script = text_of(data, size_bytes);
    sheaf *db = open_confined(":memory:");

    demand(db != NULL && run_all(db, "SET restricted = on") == 0, "it cannot be restricted");
    sheaf_complete(script);
    run_all(db, script);
    close_confined(db);
    free(script);
    return 0;
}
