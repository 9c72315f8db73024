/*
 * A plan, drawn for a terminal: a tree on the left, and each node's figures in columns on the
 * right.
 *
 *     Sort                              994,000 rows     self=312 ms ██████▎   79%
 *     │ Sort Key: x.c
 *     │ ! Spilled: 16502kB  Disk Usage: 4083kB  Memory Allowed: 16384kB
 *     └ Seq Scan on t x                 994,000 rows    self=83.9 ms █▊        21%
 *
 * What deserves a look stands out, and does so without colour too: the slowest nodes by their bars,
 * and spills and bad estimates by a mark. Long text wraps. On a narrow screen columns are left out.
 */
#include <math.h>
#include <sys/param.h>

#include "repl/base/display.h"
#include "repl/output/plan_text.h"
#include "repl/output/printer.h"
#include "repl/output/timeline.h"

#define BAR_CELLS 8
#define SHARE_WIDTH (1 + BAR_CELLS + 4)
#define GAP 2
#define NARROWEST_TREE 24
#define SLOW_SHARE 0.2
#define BAD_ESTIMATE_FACTOR 10

typedef enum Figure { FIGURE_ROWS, FIGURE_TOTAL, FIGURE_SELF, NFIGURES } Figure;

typedef struct PlanDrawing {
    const PlanText *plan;
    Canvas canvas;
    double all_ms, slowest_ms; /* of the nodes' own times */
    size_t tree_width;
    size_t figure_widths[NFIGURES]; /* with the gap before each; 0 if it is left out */
    bool has_shares;
} PlanDrawing;

typedef struct FigureText {
    char text[96];
} FigureText;

/* 1234567 as 1,234,567. An average over loops keeps its decimals while it is small. */
static FigureText
count_text(double count)
{
    FigureText grouped = {0};
    char digits[32];
    size_t length = 0;

    if (count < 100 && count != floor(count)) {
        snprintf(grouped.text, sizeof grouped.text, "%.2f", count);
        return grouped;
    }
    snprintf(digits, sizeof digits, "%.0f", count);
    for (const char *digit = digits; *digit; digit++) {
        if (digit > digits && strlen(digit) % 3 == 0)
            grouped.text[length++] = ',';
        grouped.text[length++] = *digit;
    }
    return grouped;
}

static FigureText
rows_text(const PlanNode *node)
{
    double rows = node->loops > 0 ? node->rows : node->estimated_rows;
    const char *noun = rows == 1 ? "row " : "rows";
    FigureText text = {0};

    if (node->loops == 0)
        strcpy(text.text, "never ran");
    else if (node->loops > 1)
        snprintf(text.text, sizeof text.text, "%.40s × %.40s %s", count_text(node->loops).text,
                 count_text(rows).text, noun);
    else if (rows >= 0)
        snprintf(text.text, sizeof text.text, "%s%.40s %s", node->loops < 0 ? "~" : "",
                 count_text(rows).text, noun);
    return text;
}

static FigureText
figure_text(const PlanNode *node, Figure figure)
{
    double time_ms = figure == FIGURE_SELF ? node->self_ms : node->total_ms;
    int ndecimals = time_ms < 10 ? 2 : time_ms < 100 ? 1 : 0;
    FigureText text = {0};

    if (figure == FIGURE_ROWS)
        return rows_text(node);
    if (time_ms >= 0)
        snprintf(text.text, sizeof text.text, "%s=%.*f ms",
                 figure == FIGURE_SELF ? "self" : "total", ndecimals, time_ms);
    return text;
}

static size_t
width_of(const char *text)
{
    return display_width(text, strlen(text));
}

static size_t
figures_width(const PlanDrawing *drawing)
{
    size_t width = drawing->has_shares ? SHARE_WIDTH : 0;

    for (Figure figure = 0; figure < NFIGURES; figure++)
        width += drawing->figure_widths[figure];
    return width;
}

/* The totals are shown only if no title has to wrap for them. The others go when space runs out. */
static void
lay_out(PlanDrawing *drawing)
{
    const PlanText *plan = drawing->plan;
    size_t screen_width = drawing->canvas.width;
    size_t widest_title = NARROWEST_TREE;

    for (const PlanNode *node = plan->nodes; node < plan->nodes + plan->nnodes; node++) {
        drawing->all_ms += fmax(node->self_ms, 0);
        drawing->slowest_ms = fmax(drawing->slowest_ms, node->self_ms);
        widest_title = MAX(widest_title, 2 * node->depth + width_of(node->title));
    }
    for (const PlanNode *node = plan->nodes; node < plan->nodes + plan->nnodes; node++) {
        for (Figure figure = 0; figure < NFIGURES; figure++) {
            size_t width = width_of(figure_text(node, figure).text);

            if (width > 0)
                drawing->figure_widths[figure] = MAX(drawing->figure_widths[figure], GAP + width);
        }
    }
    drawing->has_shares = drawing->all_ms > 0;
    if (widest_title + figures_width(drawing) > screen_width)
        drawing->figure_widths[FIGURE_TOTAL] = 0;
    if (NARROWEST_TREE + figures_width(drawing) > screen_width)
        drawing->has_shares = false;
    for (Figure figure = 0; figure < NFIGURES; figure++)
        if (NARROWEST_TREE + figures_width(drawing) > screen_width)
            drawing->figure_widths[figure] = 0;
    drawing->tree_width = MIN(screen_width - figures_width(drawing), MAX(widest_title, 40));
}

/* Whether, after node `index`, its ancestor at `depth - 1` has another child. */
static bool
branch_goes_on(const PlanText *plan, size_t index, size_t depth)
{
    while (++index < plan->nnodes)
        if (plan->nodes[index].depth <= depth)
            return plan->nodes[index].depth == depth;
    return false;
}

/* The branches to the left of a node's heading, or of a line below it. The caller frees it. */
static Buffer
margin_of(const PlanDrawing *drawing, size_t index, bool is_heading)
{
    size_t own_depth = drawing->plan->nodes[index].depth;
    size_t most_levels = drawing->tree_width / 3; /* a deeper tree loses its leftmost branches */
    size_t first = own_depth > most_levels ? own_depth - most_levels + 1 : 1;
    Buffer margin = {0};

    for (size_t depth = first; depth <= own_depth + !is_heading; depth++) {
        bool goes_on = branch_goes_on(drawing->plan, index, depth);

        if (depth == first && first > 1)
            buffer_put(&margin, "… ");
        else if (depth == own_depth && is_heading)
            buffer_put(&margin, goes_on ? "├ " : "└ ");
        else
            buffer_put(&margin, goes_on ? "│ " : "  ");
    }
    return margin;
}

static bool
is_slow(const PlanDrawing *drawing, const PlanNode *node)
{
    return node->self_ms > 0 &&
           (node->self_ms == drawing->slowest_ms || node->self_ms >= SLOW_SHARE * drawing->all_ms);
}

static void
draw_figures(PlanDrawing *drawing, const PlanNode *node)
{
    Canvas *canvas = &drawing->canvas;
    const char *time_ink = is_slow(drawing, node) ? INK_BOLD ";" INK_RED : INK_PLAIN;
    size_t column = drawing->tree_width;
    char percent[16];

    for (Figure figure = 0; figure < NFIGURES; figure++) {
        FigureText text = figure_text(node, figure);

        column += drawing->figure_widths[figure];
        if (drawing->figure_widths[figure] > 0 && text.text[0])
            draw_right_aligned(canvas, figure == FIGURE_SELF ? time_ink : INK_PLAIN, text.text,
                               column);
    }
    if (!drawing->has_shares || node->self_ms < drawing->all_ms / 200)
        return;
    draw_spaces_to(canvas, column + 1);
    draw_bar(canvas, is_slow(drawing, node) ? INK_RED : INK_CYAN, node->self_ms / drawing->all_ms,
             BAR_CELLS);
    snprintf(percent, sizeof percent, "%.0f%%", 100 * node->self_ms / drawing->all_ms);
    draw_right_aligned(canvas, time_ink, percent, column + SHARE_WIDTH);
}

static bool
has_fact(const PlanNode *node, const char *label)
{
    for (size_t i = 0; i < node->facts.count; i++)
        if (starts_with(node->facts.items[i], label))
            return true;
    return false;
}

/* An estimate is of a whole run, and does not count on a run-time filter. */
static bool
may_have_been_cut_short(const PlanText *plan, size_t index)
{
    size_t depth = plan->nodes[index].depth;

    if (has_fact(&plan->nodes[index], "Rows Removed by Key Filter: "))
        return true;
    while (index-- > 0) {
        if (plan->nodes[index].depth >= depth)
            continue;
        if (has_fact(&plan->nodes[index], "Limit: "))
            return true;
        depth = plan->nodes[index].depth;
    }
    return false;
}

/* Empty if the estimate was good. A Hash node only repeats its input's. */
static FigureText
estimate_warning(const PlanText *plan, size_t index)
{
    const PlanNode *node = &plan->nodes[index];
    double factor = fmax(node->rows, 1) / fmax(node->estimated_rows, 1);
    bool is_low = factor >= BAD_ESTIMATE_FACTOR;
    bool is_high = factor * BAD_ESTIMATE_FACTOR <= 1 && !may_have_been_cut_short(plan, index);
    bool is_hash = strcmp(node->title, "Hash") == 0 || strcmp(node->title, "Parallel Hash") == 0;
    FigureText text = {0};

    if (node->loops > 0 && node->estimated_rows >= 0 && !is_hash && (is_low || is_high))
        snprintf(text.text, sizeof text.text, "Estimated %.30s row%s: %.30s times too %s",
                 count_text(node->estimated_rows).text, node->estimated_rows == 1 ? "" : "s",
                 count_text(round(is_low ? factor : 1 / factor)).text, is_low ? "few" : "many");
    return text;
}

static void
draw_fact(Canvas *canvas, const char *margin, const char *warning_ink, const char *text)
{
    Buffer hanging = {0};

    buffer_printf(&hanging, "%s  ", margin);
    draw_text(canvas, INK_FAINT, margin);
    if (warning_ink)
        draw_text(canvas, warning_ink, "! ");
    draw_wrapped(canvas, warning_ink ? warning_ink : INK_FAINT, text, buffer_text(&hanging));
    buffer_free(&hanging);
}

static void
draw_node(PlanDrawing *drawing, size_t index)
{
    const PlanNode *node = &drawing->plan->nodes[index];
    const char *title_ink = is_slow(drawing, node) ? INK_BOLD ";" INK_RED : INK_BOLD;
    Canvas *canvas = &drawing->canvas;
    Buffer branch = margin_of(drawing, index, true);
    Buffer margin = margin_of(drawing, index, false);
    FigureText warning = estimate_warning(drawing->plan, index);

    draw_text(canvas, INK_FAINT, buffer_text(&branch));

    /* The title may use what its own count of rows leaves of that column. */
    size_t rows_width = drawing->figure_widths[FIGURE_ROWS];
    size_t spare_width = rows_width - MIN(rows_width, GAP + width_of(rows_text(node).text));
    const char *rest =
        draw_what_fits(canvas, title_ink, node->title, drawing->tree_width + spare_width);

    draw_figures(drawing, node);
    draw_line_end(canvas);
    if (*rest) {
        draw_text(canvas, INK_FAINT, buffer_text(&margin));
        draw_wrapped(canvas, title_ink, rest, buffer_text(&margin));
    }
    if (warning.text[0])
        draw_fact(canvas, buffer_text(&margin), INK_YELLOW, warning.text);
    for (size_t i = 0; i < node->facts.count; i++) {
        const char *fact = node->facts.items[i];

        draw_fact(canvas, buffer_text(&margin), starts_with(fact, "Spilled: ") ? INK_MAGENTA : NULL,
                  fact);
    }
    buffer_free(&branch);
    buffer_free(&margin);
}

static void
draw_plan(const PlanText *plan, Canvas canvas)
{
    PlanDrawing drawing = {.plan = plan, .canvas = canvas};

    lay_out(&drawing);
    for (size_t i = 0; i < plan->nnodes; i++)
        draw_node(&drawing, i);
    if (plan->summary.count > 0)
        draw_line_end(&canvas);
    for (size_t i = 0; i < plan->summary.count; i++) {
        const char *line = plan->summary.items[i];

        draw_wrapped(&canvas, starts_with(line, "Hint: ") ? INK_GREEN : INK_PLAIN, line, "  ");
    }
    if (plan->timeline.count > 0) {
        draw_line_end(&canvas);
        timeline_draw(&canvas, &plan->timeline);
    }
    draw_line_end(&canvas);
}

static void
plan_begin(ResultPrinter *printer)
{
    printer->state = must_calloc(1, sizeof(PlanText));
}

/* JSON comes as one row of many lines, and is shown bare so that it can be pasted elsewhere. */
static void
plan_row(ResultPrinter *printer)
{
    AnswerCell cell = printer_cell(printer, 0);

    if (printer->nrows == 0 && starts_with(cell.bytes, "[\n")) {
        printer_append_readable(&printer->text, cell, true);
        buffer_put(&printer->text, "\n");
    } else {
        plan_text_add_line(printer->state, cell.bytes, cell.length);
    }
}

static void
plan_end(ResultPrinter *printer, bool is_complete)
{
    Canvas canvas = canvas_for(printer->file, &printer->text);

    canvas.has_colour = printer->style.has_colour;
    if (printer->style.max_width > 0)
        canvas.width = printer->style.max_width;
    if (is_complete)
        draw_plan(printer->state, canvas);
    plan_text_free(printer->state);
    free(printer->state);
}

const Format FORMAT_PLAN = {.name = "plan", plan_begin, plan_row, plan_end, "NULL"};
