/*
 * Reading EXPLAIN's text. The first line is the root's heading, and each other node's begins with
 * an arrow, further in than its parent's:
 *
 *     Sort  (rows=10) (actual time=0.412..0.530 rows=7 loops=1) self=0.301
 *       Sort Key: a
 *       ->  Seq Scan on t  (rows=10) (actual time=0.004..0.229 rows=7 loops=1) self=0.229
 *     Planning Time: 0.050 ms
 *
 * A title holds the user's names, which may look like anything. So a heading is read from its end.
 */
#include "repl/output/plan_text.h"

#include "repl/base/display.h"

#define ARROW "->  "
#define SUBPLAN_INDENT 2

static void
lines_add(TextLines *lines, const char *text)
{
    lines->items = must_grow((void *)lines->items, lines->count, &lines->capacity, sizeof(char *));
    lines->items[lines->count++] = must_copy(text, strlen(text));
}

static void
lines_free(TextLines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i]);
    free((void *)lines->items);
}

/* If the heading ends with `opening` and some of `rest`, cut that off and return the latter. */
static const char *
cut_ending(char *heading, const char *opening, const char *rest)
{
    char *last = NULL;

    for (char *found = heading; (found = strstr(found, opening)); found++)
        last = found;
    if (!last || last[strlen(opening) + strspn(last + strlen(opening), rest)] != '\0')
        return NULL;
    *last = '\0';
    return last + strlen(opening);
}

static double
number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;

    return found ? strtod(found + strlen(label), NULL) : -1;
}

static void
read_heading(PlanNode *node)
{
    const char *self = cut_ending(node->title, " self=", "0123456789.");
    const char *actual = cut_ending(node->title, " (actual ", "0123456789.= timerowslp)");

    node->self_ms = number_after(self, "");
    node->rows = number_after(actual, "rows=");
    node->loops = number_after(actual, "loops=");
    node->total_ms = self && actual ? number_after(actual, "..") * node->loops : -1;
    if (!actual && cut_ending(node->title, " (never executed)", ""))
        node->loops = 0;
    node->estimated_rows = number_after(cut_ending(node->title, "  (rows=", "0123456789)"), "");
}

static void
add_node(PlanText *plan, const char *heading, size_t indent)
{
    size_t depth = plan->nnodes > 0 ? plan->nodes[plan->nnodes - 1].depth + 1 : 0;

    if (plan->subplan.length > 0 && indent >= SUBPLAN_INDENT)
        indent -= SUBPLAN_INDENT;
    while (depth > 1 && plan->indents[depth - 1] >= indent)
        depth--;
    plan->indents = must_grow(plan->indents, depth, &plan->indents_capacity, sizeof(size_t));
    plan->indents[depth] = indent;

    buffer_put(&plan->subplan, heading);
    plan->nodes = must_grow(plan->nodes, plan->nnodes, &plan->capacity, sizeof(PlanNode));
    plan->nodes[plan->nnodes] =
        (PlanNode){must_copy(buffer_text(&plan->subplan), plan->subplan.length), .depth = depth};
    read_heading(&plan->nodes[plan->nnodes++]);
    buffer_truncate(&plan->subplan, 0);
}

void
plan_text_add_line(PlanText *plan, const char *line, size_t length)
{
    Buffer safe = {0};

    display_append(&safe, line, length);

    size_t indent = strspn(buffer_text(&safe), " ");
    const char *text = buffer_text(&safe) + indent;

    if (plan->nnodes == 0)
        add_node(plan, text, 0);
    else if (plan->timeline.count > 0 || starts_with(text, "Timeline: "))
        lines_add(&plan->timeline, text);
    else if (indent == 0 || plan->summary.count > 0)
        lines_add(&plan->summary, text);
    else if (starts_with(text, ARROW))
        add_node(plan, text + strlen(ARROW), indent);
    else if (starts_with(text, "SubPlan ") || starts_with(text, "InitPlan "))
        buffer_printf(&plan->subplan, "%s: ", text);
    else
        lines_add(&plan->nodes[plan->nnodes - 1].facts, text);
    buffer_free(&safe);
}

void
plan_text_free(PlanText *plan)
{
    for (size_t i = 0; i < plan->nnodes; i++) {
        free(plan->nodes[i].title);
        lines_free(&plan->nodes[i].facts);
    }
    lines_free(&plan->summary);
    lines_free(&plan->timeline);
    buffer_free(&plan->subplan);
    free(plan->nodes);
    free(plan->indents);
}
