/* Matrix Market files, edge lists in text, and PyG's edge_index. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "cli/edges.h"
#include "cli/npy.h"
#include "cli/text.h"

#define MAX_HEADINGS 2 /* A title and a row of column names. */
#define SPREADSHEET_ERRORS "#N/A|#REF!|#VALUE!|#NAME?|#NUM!|#DIV/0!"
#define RELABEL_HINT " (--relabel numbers sparse ids)"

typedef struct reader {
    edge_list *edges;
    int64_t query_count, key_count;
    int lines, headings;
    int source_column, target_column;
    bool market, symmetric, sized;
    int64_t entries, stated_entries;
} reader;

static bool is_number(const char *text) {
    char *end;
    strtod(text, &end);
    return end != text && !*end;
}

/* numpy.savetxt writes whole numbers as 1.000e+00. */
static clattn_status read_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && !*end && !errno)
        return CLATTN_OK;
    const double real = strtod(text, NULL);
    CHECK_FILE(is_number(text) && real == floor(real) && fabs(real) <= 0x1p53,
               "'%.40s' is not a whole number", text);
    *value = (int64_t)real;
    return CLATTN_OK;
}

static clattn_status read_node(const char *text, int64_t first, int64_t count, int64_t *node) {
    CLA_TRY(read_integer(text, node));
    CHECK_FILE(*node >= first && *node - first < count,
               "the node %" PRId64 " is not from %" PRId64 " to %" PRId64 "%s", *node, first,
               first + (count - 1), first ? "" : RELABEL_HINT);
    *node -= first;
    return CLATTN_OK;
}

static clattn_status take_banner(reader *r, char **fields, int count) {
    CHECK_FILE(text_find_column(fields, count, "coordinate") >= 0,
               "this Matrix Market file is not in coordinate form; write it from a sparse matrix");
    r->market = true;
    r->symmetric = text_find_column(fields, count, "symmetric|skew-symmetric|hermitian") >= 0;
    r->target_column = 0;
    r->source_column = 1;
    return CLATTN_OK;
}

static clattn_status take_sizes(reader *r, char **fields, int count) {
    int64_t rows, columns;
    CHECK_FILE(count == 3, "'%.40s' does not start a line of rows, columns and entries", fields[0]);
    CLA_TRY(read_integer(fields[0], &rows));
    CLA_TRY(read_integer(fields[1], &columns));
    CLA_TRY(read_integer(fields[2], &r->stated_entries));
    CHECK_FILE(rows > 0 && columns > 0 && rows <= r->query_count && columns <= r->key_count &&
                   (rows == columns || !r->symmetric),
               "a matrix of %" PRId64 " x %" PRId64 " does not fit %" PRId64 " queries and %" PRId64
               " keys",
               rows, columns, r->query_count, r->key_count);
    r->query_count = rows;
    r->key_count = columns;
    r->sized = true;
    return CLATTN_OK;
}

/* A heading starts with no number, and has none where the nodes would be. */
static bool is_heading(const reader *r, char **fields, int count) {
    return !r->market && !r->entries && r->headings < MAX_HEADINGS && !is_number(fields[0]) &&
           !((count == 2 || (r->headings && *fields[0])) && is_number(fields[count - 1]));
}

static clattn_status take_heading(reader *r, char **fields, int count) {
    const int source =
        text_find_column(fields, count, "source|src|from|source_id|src_id|fromnodeid");
    const int target =
        text_find_column(fields, count, "target|dst|dest|destination|to|target_id|dst_id|tonodeid");
    const bool named = source >= 0 && target >= 0;
    const int first = !*fields[0]; /* pandas puts its unnamed index first. */
    CHECK_FILE(named || count < 3 || text_find_column(fields, 1, "id|index|edge_id|weight") < 0,
               "it is unclear which columns hold the nodes; name them source and target");
    r->source_column = named ? source : first;
    r->target_column = named ? target : first + 1;
    r->headings++;
    return CLATTN_OK;
}

static clattn_status take_line(text_file *file, char *line) {
    reader *r = file->user;
    char *fields[MAX_FIELDS];
    const bool banner =
        r->lines++ == 0 && strncasecmp(line + strspn(line, "%"), "MatrixMarket", 12) == 0;
    const bool marked = *line == '#' || *line == '%';
    const int count = text_split(line, ",;| \t", fields);
    if (banner)
        return take_banner(r, fields, count);
    if (marked && text_find_column(fields, 1, SPREADSHEET_ERRORS) < 0)
        return CLATTN_OK;
    if (r->market && !r->sized)
        return take_sizes(r, fields, count);
    if (is_heading(r, fields, count))
        return take_heading(r, fields, count);
    int64_t source, target;
    CHECK_FILE(count > r->source_column && count > r->target_column,
               "'%.40s' is not followed by a second node", fields[0]);
    CHECK_FILE(count < MAX_FIELDS, "it has %d or more fields; put one edge on each line",
               MAX_FIELDS);
    CLA_TRY(read_node(fields[r->source_column], r->market, r->key_count, &source));
    CLA_TRY(read_node(fields[r->target_column], r->market, r->query_count, &target));
    r->entries++;
    CLA_TRY(edges_add(r->edges, source, target));
    return r->symmetric && source != target ? edges_add(r->edges, target, source) : CLATTN_OK;
}

static clattn_status take_array(const reader *r, const npy_array *array) {
    CHECK_FILE(array->rank == 2 && (array->shape[0] == 2 || array->shape[1] == 2),
               "%s has the shape %s; edge_index is (2, edges)", array->path,
               npy_describe(array->rank, array->shape).text);
    const bool by_rows = array->shape[0] == 2;
    const int64_t count = array->count / 2, limits[] = {r->key_count, r->query_count};
    for (int64_t e = 0; e < count; e++) {
        double nodes[2];
        for (int i = 0; i < 2; i++) {
            nodes[i] = npy_get(array, by_rows ? i * count + e : 2 * e + i);
            CHECK_FILE(nodes[i] >= 0 && nodes[i] < fmin((double)limits[i], 0x1p53) &&
                           nodes[i] == floor(nodes[i]),
                       "%s, edge %" PRId64
                       ": the node %.17g is not from 0 to %" PRId64 RELABEL_HINT,
                       array->path, e, nodes[i], limits[i] - 1);
        }
        CLA_TRY(edges_add(r->edges, (int64_t)nodes[0], (int64_t)nodes[1]));
    }
    return CLATTN_OK;
}

clattn_status edges_read_file(edge_list *edges, const char *path, int64_t query_count,
                              int64_t key_count) {
    reader r = {
        .edges = edges, .query_count = query_count, .key_count = key_count, .target_column = 1};
    if (npy_has_magic(path)) {
        npy_array array;
        clattn_status status = npy_read(path, &array);
        if (status == CLATTN_OK)
            status = take_array(&r, &array);
        free(array.data);
        return status;
    }
    CLA_TRY(text_read(path, take_line, &r));
    CHECK_FILE(!r.market || (r.sized && r.entries == r.stated_entries),
               "%s states %" PRId64 " entries, but it has %" PRId64, path, r.stated_entries,
               r.entries);
    CHECK_FILE(r.entries || r.headings < MAX_HEADINGS, "%s has no line with two node numbers",
               path);
    return CLATTN_OK;
}
