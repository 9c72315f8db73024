/*
 * The timeline.
 *
 * The profile knows each thread's activity: the starting or the running of a plan node. Here the
 * plan is cut into pipelines, and each activity is given to one. A blocking operator belongs to
 * two: it starts as the sink of the pipeline below it, and runs as part of the one above.
 *
 *     Leader   |AAAAAAAAAAAA.BBBBBBBBBBBBBBBBBBBBBBBBBBB...CCCC| 92%
 *     Worker 0 | AAAAAAAAAAAA BBBBBBBBBBBBBBBBBBBBBBBBBBBBB    | 85%
 *     A: Seq Scan on b -> Hash
 *     B: Seq Scan on a -> Hash Join -> Sort
 *     C: Sort
 *
 * Pipelines get their letters in the order that they appear, and one too short to fill a cell
 * gets none.
 */
#include "engine/explain/timeline.h"

#include <stdio.h>

#define NCELLS 60
#define LOOKS_PER_CELL 16
#define NLOOKS ((uint64_t)NCELLS * LOOKS_PER_CELL)

static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/* What a cell can show: a pipeline or, without `top`, that the thread was idle or waited. */
typedef struct ShownPipeline {
    const OutlineNode *top;
    const OutlineNode *sink; /* NULL if its rows are the result of the query or of a subquery */
    char letter;             /* 0 until it has one */
} ShownPipeline;

typedef struct Timeline {
    Rendering *rendering;
    const Profile *profile;
    MemoryContext *memory;
    uint32_t nthreads;
    ShownPipeline **pipelines; /* by Activity */
    ShownPipeline idle, waiting;
    const ShownPipeline *lettered[sizeof LETTERS - 1];
    uint32_t nlettered;
    char (*rows)[NCELLS + 1]; /* by thread */
} Timeline;

/* Whether the node reads all of this child while it starts. */
static bool
is_sink_of(const OutlineNode *node, const OutlineNode *child)
{
    if (node->kind != OUTLINE_PLAN || child->subplan_number > 0)
        return node->kind == OUTLINE_HASH;
    switch (node->plan->kind) {
    case PLAN_JOIN:
        return child != node->children[0] && child->kind != OUTLINE_HASH;
    case PLAN_AGGREGATE:
    case PLAN_SORT:
    case PLAN_WINDOW:
    case PLAN_MATERIALIZE:
        return true;
    default:
        return false;
    }
}

static bool
is_plan_of_kind(const OutlineNode *node, PlanKind kind)
{
    return node->kind == OUTLINE_PLAN && node->plan->kind == kind;
}

/* Whether the child's batches pass through the node on the thread that made them. */
static bool
streams_into(const OutlineNode *node, const OutlineNode *child)
{
    return child->subplan_number == 0 && child->kind != OUTLINE_HASH && !is_sink_of(node, child) &&
           !is_plan_of_kind(node, PLAN_GATHER);
}

static Status
assign_activities(Timeline *timeline, const OutlineNode *node, ShownPipeline *pipeline)
{
    for (const Plan *plan = node->top; node->kind == OUTLINE_PLAN; plan = plan->inputs[0]) {
        timeline->pipelines[activity_starting(plan->id)] = pipeline;
        timeline->pipelines[activity_running(plan->id)] = pipeline;
        if (plan == node->plan)
            break;
    }
    for (uint32_t i = 0; i < node->nchildren; i++) {
        const OutlineNode *child = node->children[i];
        ShownPipeline *below = pipeline;

        /* A Hash node has no activity of its own, but is the sink of its child. */
        if (!streams_into(node, child) && child->kind != OUTLINE_HASH) {
            TRY_NEW(below, timeline->memory);
            *below = (ShownPipeline){child, child->subplan_number == 0 ? node : NULL, 0};
        }
        if (is_sink_of(node, child))
            timeline->pipelines[activity_starting(node->plan->id)] = below;
        TRY(assign_activities(timeline, child, below));
    }
    return STATUS_OK;
}

static Activity
look_at(const Timeline *timeline, uint32_t thread, uint64_t look)
{
    uint64_t execution_ns = timeline->rendering->explain->execution_ns;

    return profile_activity_at(timeline->profile, thread, execution_ns * look / NLOOKS);
}

/* What the thread did most in that stretch of time. */
static ShownPipeline *
pipeline_in_cell(const Timeline *timeline, uint32_t thread, uint64_t cell)
{
    ShownPipeline *seen[LOOKS_PER_CELL];
    uint32_t commonest = 0;
    uint32_t most = 0;

    for (uint32_t i = 0; i < LOOKS_PER_CELL; i++) {
        uint32_t count = 0;

        seen[i] = timeline->pipelines[look_at(timeline, thread, cell * LOOKS_PER_CELL + i)];
        for (uint32_t k = 0; k <= i; k++)
            count += seen[k] == seen[i];
        if (count > most) {
            most = count;
            commonest = i;
        }
    }
    return seen[commonest];
}

static char
letter_of(Timeline *timeline, ShownPipeline *pipeline)
{
    if (pipeline->letter == 0 && timeline->nlettered < LENGTH_OF(timeline->lettered)) {
        pipeline->letter = LETTERS[timeline->nlettered];
        timeline->lettered[timeline->nlettered++] = pipeline;
    }
    return (char)(pipeline->letter != 0 ? pipeline->letter : '#');
}

static uint64_t
percent_of_looks(uint64_t count)
{
    return (100 * count + NLOOKS / 2) / NLOOKS;
}

static uint64_t
busy_percent(const Timeline *timeline, uint32_t thread)
{
    uint64_t nbusy = 0;

    for (uint64_t look = 0; look < NLOOKS; look++)
        nbusy += activity_is_work(look_at(timeline, thread, look));
    return percent_of_looks(nbusy);
}

/* How much of the time no two threads worked at once. */
static uint64_t
serial_percent(const Timeline *timeline)
{
    uint64_t nserial = 0;

    for (uint64_t look = 0; look < NLOOKS; look++) {
        uint32_t nworking = 0;

        for (uint32_t thread = 0; thread < timeline->nthreads; thread++)
            nworking += activity_is_work(look_at(timeline, thread, look));
        nserial += nworking <= 1;
    }
    return percent_of_looks(nserial);
}

/* The leader comes first. As in PostgreSQL, workers are numbered from 0. */
static void
write_thread(const Timeline *timeline, uint32_t thread)
{
    Writer *writer = &timeline->rendering->writer;
    ByteBuffer *scratch = &timeline->rendering->scratch;
    uint64_t percent = busy_percent(timeline, thread);
    char name[24] = "Leader";

    if (thread > 0)
        snprintf(name, sizeof name, "Worker %u", thread - 1);
    writer_open(writer, NULL, '{');
    writer_text(writer, "Thread|", name);
    writer_text(writer, "Cells|", timeline->rows[thread]);
    writer_count(writer, "Busy Percent|", percent);
    writer_close(writer, '}');
    buffer_printf(scratch, "%-10s|%s| %3u%%", name, timeline->rows[thread], (unsigned)percent);
    writer_line(writer, buffer_take(scratch));
}

/* From the source up to `node`. An Append or a recursion stands for all of its inputs. */
static void
add_operators(Rendering *rendering, const OutlineNode *node)
{
    if (node->nchildren > 0 && streams_into(node, node->children[0]) &&
        !is_plan_of_kind(node, PLAN_APPEND) && !is_plan_of_kind(node, PLAN_RECURSION)) {
        add_operators(rendering, node->children[0]);
        buffer_add(&rendering->scratch, " -> ");
    }
    heading_add_name(rendering, node);
}

static void
write_legend(const Timeline *timeline)
{
    Rendering *rendering = timeline->rendering;

    writer_open(&rendering->writer, "Pipelines", '{');
    for (uint32_t i = 0; i < timeline->nlettered; i++) {
        const ShownPipeline *pipeline = timeline->lettered[i];

        add_operators(rendering, pipeline->top);
        if (pipeline->sink != NULL) {
            buffer_add(&rendering->scratch, " -> ");
            heading_add_name(rendering, pipeline->sink);
        } else if (pipeline->top->subplan_number > 0) {
            buffer_printf(&rendering->scratch, " -> %s %u", pipeline->top->relationship,
                          pipeline->top->subplan_number);
        }
        writer_text(&rendering->writer, (char[]){pipeline->letter, '\0'},
                    buffer_take(&rendering->scratch));
        writer_end_line(&rendering->writer);
    }
    writer_close(&rendering->writer, '}');
}

static void
write_timeline(const Timeline *timeline)
{
    Writer *writer = &timeline->rendering->writer;
    uint32_t text_indent = writer->json ? 0 : 2;

    writer_open(writer, "Timeline", '{');
    writer_milliseconds(writer, "Duration|Timeline", timeline->rendering->explain->execution_ns);
    writer_percent(writer, "Serial Percent|Serial", serial_percent(timeline));
    writer_end_line(writer);
    writer->indent += text_indent;
    writer_open(writer, "Threads", '[');
    for (uint32_t thread = 0; thread < timeline->nthreads; thread++)
        write_thread(timeline, thread);
    writer_close(writer, ']');
    write_legend(timeline);
    writer->indent -= text_indent;
    writer_close(writer, '}');
}

Status
timeline_write(Rendering *rendering, const OutlineNode *root)
{
    const Explain *explain = rendering->explain;
    uint32_t nactivities = activity_count(explain->nnodes);
    ShownPipeline last = {.top = root};
    Timeline timeline = {
        .rendering = rendering,
        .profile = explain->query->profile,
        .memory = rendering->scratch.memory,
        .nthreads = profile_nthreads(explain->query->profile),
        .idle.letter = ' ',
        .waiting.letter = '.',
    };

    TRY_NEW_DIRTY(timeline.pipelines, nactivities, timeline.memory);
    timeline.pipelines[ACTIVITY_IDLE] = &timeline.idle;
    timeline.pipelines[ACTIVITY_WAITING] = &timeline.waiting;
    for (Activity activity = ACTIVITY_STATEMENT; activity < nactivities; activity++)
        timeline.pipelines[activity] = &last;
    TRY(assign_activities(&timeline, root, &last));

    TRY_NEW_ARRAY(timeline.rows, timeline.nthreads, timeline.memory);
    for (uint32_t cell = 0; cell < NCELLS; cell++)
        for (uint32_t thread = 0; thread < timeline.nthreads; thread++)
            timeline.rows[thread][cell] =
                letter_of(&timeline, pipeline_in_cell(&timeline, thread, cell));
    write_timeline(&timeline);
    return STATUS_OK;
}
