/* From what the planner is asked to what it asks of a source. */
#include "engine/logical/request.h"

Status
source_request_init(SourceRequest *source, const PlanRequest *request, AstOptions options)
{
    SourceOption *list;

    TRY_NEW_DIRTY(list, options.count, request->memory);
    for (uint32_t i = 0; i < options.count; i++) {
        const AstOption *option = &options.items[i];

        list[i] = (SourceOption){option->name.text, option->value, option->name.offset};
    }
    source->memory = request->memory;
    source->noptions = options.count;
    source->options = list;
    source->temp_directory = request->temp_directory;
    source->cancel = request->cancel;
    source->memo = request->memo;
    source->fills_table = request->fills_table;
    return STATUS_OK;
}
