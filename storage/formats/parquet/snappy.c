/* Loading libsnappy: see snappy.h. */
#include "storage/formats/parquet/snappy.h"

#include "shm/base/process.h"

#include <dlfcn.h>

#define LIBRARY_NAME "libsnappy.so.1"
#define CALL_NAMES "snappy_compress\0snappy_uncompress\0snappy_max_compressed_length\0"

Status
snappy_load(SnappyLibrary *library, Error *err)
{
    if (process_find_calls(process_load_library(LIBRARY_NAME, 0), CALL_NAMES, library))
        return STATUS_OK;
    return FAIL(err, STATUS_CANNOT_OPEN, "snappy compression needs " LIBRARY_NAME ": %.200s",
                dlerror());
}
