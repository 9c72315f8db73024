/* EXPLAIN's options, the measuring of a statement, and the frame around the plan's nodes. */
#include "engine/explain/explain.h"

#include "engine/explain/hint.h"
#include "engine/explain/timeline.h"
#include "engine/parser/name.h"
#include "shm/base/system.h"
#include "storage/value/ascii.h"

static bool
is_word(Value value, const char *word)
{
    return value.type == TYPE_TEXT && ascii_is_word(value.bytes, value.length, word);
}

static Status
read_switch(const AstOption *option, bool *on, Error *err)
{
    Value value = option->value;

    *on = value.type == TYPE_NULL || is_word(value, "true") || is_word(value, "on") ||
          (value.type == TYPE_INTEGER && value.integer != 0);
    if (*on || value.type == TYPE_INTEGER || is_word(value, "false") || is_word(value, "off"))
        return STATUS_OK;
    return FAIL_AT(err, option->name.offset, "EXPLAIN's %s takes on or off", option->name.text);
}

static Status
read_option(const AstOption *option, Explain *explain, Error *err)
{
    bool always_shown;
    const struct {
        const char *name;
        bool *on;
    } switches[] = {{"analyze", &explain->analyze}, {"verbose", &explain->verbose},
                    {"costs", &explain->costs},     {"timing", &explain->timing},
                    {"summary", &explain->summary}, {"timeline", &explain->timeline},
                    {"buffers", &always_shown},     {"memory", &always_shown}};

    if (name_equal(option->name.text, "format")) {
        explain->json = is_word(option->value, "json");
        if (!explain->json && !is_word(option->value, "text"))
            return FAIL_AT(err, option->name.offset, "EXPLAIN's FORMAT takes text or json");
        return STATUS_OK;
    }
    for (size_t i = 0; i < LENGTH_OF(switches); i++)
        if (name_equal(option->name.text, switches[i].name))
            return read_switch(option, switches[i].on, err);
    return FAIL_AT(err, option->name.offset,
                   "no such EXPLAIN option: %.100s; there are ANALYZE, COSTS, FORMAT, SUMMARY, "
                   "TIMELINE, TIMING and VERBOSE",
                   option->name.text);
}

Status
explain_options(const AstExplain *syntax, Explain *explain, Error *err)
{
    bool summary_is_named = false;

    *explain = (Explain){
        .analyze = syntax->analyze, .verbose = syntax->verbose, .costs = true, .timing = true};
    for (uint32_t i = 0; i < syntax->options.count; i++) {
        TRY(read_option(&syntax->options.items[i], explain, err));
        summary_is_named |= name_equal(syntax->options.items[i].name.text, "summary");
    }
    if (explain->timeline && !explain->analyze)
        return FAIL(err, STATUS_ERROR, "a timeline shows a run: write EXPLAIN (ANALYZE, TIMELINE)");
    if (!summary_is_named)
        explain->summary = explain->analyze;
    return STATUS_OK;
}

Status
explain_begin(Explain *explain, Query *query)
{
    explain->query = query;
    explain->segments = dsm_usage(context_dsm(query->memory)).counters;
    explain->npage_faults = system_page_faults();
    explain->execution_ns = clock_now_ns();
    if (explain->timing || explain->timeline)
        TRY(profile_create(query->memory, explain->nnodes, query->settings.max_workers + 1,
                           explain->timeline, &query->profile));
    profile_attach(query->profile, 0, ACTIVITY_STATEMENT);
    return STATUS_OK;
}

void
explain_end(Explain *explain)
{
    const Query *query = explain->query;

    profile_detach(query->profile);
    explain->execution_ns = clock_now_ns() - explain->execution_ns;
    explain->npage_faults = system_page_faults() - explain->npage_faults;

    DsmCounters before = explain->segments;
    DsmCounters after = dsm_usage(context_dsm(query->memory)).counters;

    explain->segments = (DsmCounters){
        .main_bytes = after.main_bytes - before.main_bytes,
        .main_segments = after.main_segments - before.main_segments,
        .fallback_bytes = after.fallback_bytes - before.fallback_bytes,
        .fallback_segments = after.fallback_segments - before.fallback_segments,
    };
}

static void
write_node(Rendering *rendering, const OutlineNode *node, bool is_root)
{
    Writer *writer = &rendering->writer;
    uint32_t indent = writer->indent;
    uint32_t loops_below = rendering->loops_per_start;

    if (writer->json && rendering->stats != NULL && node->kind == OUTLINE_PLAN &&
        node->plan->kind == PLAN_GATHER)
        loops_below = facts_participants(rendering, node->plan);
    writer_open(writer, is_root ? "Plan" : NULL, '{');
    heading_write(rendering, node, is_root);
    facts_write(rendering, node);
    if (node->nchildren > 0) {
        writer_open(writer, "Plans", '[');
        for (uint32_t i = 0; i < node->nchildren; i++) {
            rendering->loops_per_start = node->children[i]->subplan_number > 0 ? 1 : loops_below;
            write_node(rendering, node->children[i], false);
        }
        writer_close(writer, ']');
    }
    writer_close(writer, '}');
    writer->indent = indent;
}

static void
write_statement_memory(Rendering *rendering, size_t peak_bytes)
{
    const Explain *explain = rendering->explain;
    Writer *writer = &rendering->writer;
    DsmHugeStatus huge = dsm_huge_status(context_dsm(explain->query->memory));
    uint64_t percent = huge.resident_bytes > 0 ? 100 * huge.huge_bytes / huge.resident_bytes : 0;

    writer_kilobytes(writer, "Peak Memory Usage|Peak Memory", peak_bytes);
    writer_kilobytes(writer, "From Main Region", explain->segments.main_bytes);
    writer_kilobytes(writer, "From Fallback", explain->segments.fallback_bytes);
    writer_count(writer, "Fallback Segments|", explain->segments.fallback_segments);
    writer_percent(writer, "Huge Page Percent|Huge Pages", percent);
    writer_count(writer, "Page Faults", explain->npage_faults);
    writer_end_line(writer);
    hint_add(explain, &rendering->scratch);
    if (rendering->scratch.length > 0)
        writer_text(writer, "Hint", buffer_take(&rendering->scratch));
    writer_end_line(writer);
}

Status
explain_render(const Explain *explain, MemoryContext *memory, ExplainLines *result)
{
    size_t peak_bytes = explain->analyze ? context_peak_bytes(explain->query->memory) : 0;
    Rendering rendering = {
        .explain = explain,
        .stats = explain->analyze ? explain->query->stats : NULL,
        .writer = {.out.memory = memory, .json = explain->json},
        .scratch.memory = memory,
        .loops_per_start = 1,
    };
    Writer *writer = &rendering.writer;
    Outline outline;

    TRY(outline_build(explain, memory, &outline));
    rendering.printer =
        (ExprPrinter){.out = &rendering.scratch, .subplan_numbers = outline.subplan_numbers};
    writer_open(writer, NULL, '[');
    writer_open(writer, NULL, '{');
    write_node(&rendering, outline.root, true);
    if (explain->summary && explain->analyze)
        write_statement_memory(&rendering, peak_bytes);
    if (explain->summary)
        writer_milliseconds(writer, "Planning Time", explain->planning_ns);
    writer_end_line(writer);
    if (explain->summary && explain->analyze)
        writer_milliseconds(writer, "Execution Time", explain->execution_ns);
    writer_end_line(writer);
    if (explain->timeline)
        TRY(timeline_write(&rendering, outline.root));
    writer_close(writer, '}');
    writer_close(writer, ']');
    return rendering.scratch.failed ? STATUS_NO_MEMORY : writer_finish(writer, result);
}
