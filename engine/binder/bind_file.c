/* Binding a CSV file in FROM: 'name.csv', or read_csv('name.csv', option => value). */
#include "engine/binder/binder.h"

#include "storage/formats/csv/infer/infer.h"

/* A file is examined once a statement, however often it is named; a pipe could not be twice. */
struct KnownFile {
    KnownFile *next;
    const char *path;
    AstOptions options;
    CsvInference inference;
};

static Status
examine(Binder *binder, const AstSource *source, KnownFile *file)
{
    CsvRequest request = {file->path, .temp_directory = binder->request->temp_directory,
                          .cancel = binder->request->cancel};
    const char *notice;

    for (const AstOption *option = file->options.items;
         option < file->options.items + file->options.count; option++) {
        Status status =
            csv_option_set(&request.options, option->name.text, option->value, binder->err);

        if (status != STATUS_OK) {
            binder->err->offset = option->name.offset;
            return status;
        }
    }
    binder->err->offset = source->offset;
    TRY(csv_infer(&request, binder->memory, &file->inference, binder->err));
    binder->err->offset = NO_OFFSET;
    notice = file->inference.notice;
    if (notice != NULL && binder->notice != NULL)
        TRY_ALLOC(notice, context_printf(binder->memory, "%s\n%s", binder->notice, notice));
    binder->notice = notice != NULL ? notice : binder->notice;
    return STATUS_OK;
}

static Status
find_file(Binder *binder, const AstSource *source, const char *path, const CsvInference **inference)
{
    KnownFile *file = binder->files;

    while (file != NULL &&
           (strcmp(file->path, path) != 0 || file->options.items != source->options.items))
        file = file->next;
    if (file == NULL) {
        TRY_NEW(file, binder->memory);
        *file = (KnownFile){binder->files, path, .options = source->options};
        TRY(examine(binder, source, file));
        binder->files = file;
    }
    *inference = &file->inference;
    return STATUS_OK;
}

/* Without an alias, data/weather.csv.gz answers to "weather". */
static const char *
file_stem(MemoryContext *memory, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path;

    return context_copy_text(memory, name, strcspn(name, "."));
}

Status
bind_file(QueryBlock *block, const AstSource *source, uint32_t position, LogicalNode **root)
{
    Binder *binder = block->binder;
    const AstExpr *argument = source->args.count == 1 ? source->args.items[0] : NULL;
    const char *path = source->name.text;
    const CsvInference *file;

    if (!binder->request->may_read_files)
        return BIND_FAIL(block, source->offset,
                         "statements cannot touch files, because restricted is on");
    if (source->kind == AST_SOURCE_FUNCTION) {
        if (argument == NULL || argument->kind != AST_LITERAL ||
            argument->literal.type != TYPE_TEXT)
            return BIND_FAIL(
                block, source->offset,
                "read_csv() takes a file's name in quotes, then options such as header => false");
        TRY_ALLOC(path, context_copy_text(binder->memory, argument->literal.bytes,
                                          argument->literal.length));
    }
    TRY(find_file(binder, source, path, &file));
    TRY_ALLOC(*root, node_leaf(binder->memory, NODE_FILE));
    TRY_ALLOC((*root)->name,
              source->alias != NULL ? source->alias : file_stem(binder->memory, path));
    (*root)->file = file;
    for (uint32_t i = 0; i < file->source.ncolumns; i++) {
        const CsvColumn *found = &file->source.columns[i];
        ColumnDef definition = {found->name, found->type_name, .affinity = found->affinity};
        LogicalColumn *column;

        TRY_ALLOC(column, column_new(binder->memory, *root, found->name));
        column->table = (*root)->name;
        TRY(block_add_column(block, column, &definition,
                             (FromField){found->name, .table = column->table, .source = position}));
    }
    return STATUS_OK;
}
