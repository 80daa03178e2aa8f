#include "cli/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/text.h"

#define MAX_DEPTH 32
#define MAX_TITLES 2
#define MAX_SECONDS 1e9
#define MAX_NAME_BYTES 250 /* With an extension, the 255 of most file systems. */
#define PATH_COLUMNS                                                                               \
    "audio_filepath|path|audio|wav|file|filename|file_name|filepath|file_path|audio_path"
#define ID_COLUMNS "id|key|utt_id|utterance_id"
#define MEDIA_EXTENSIONS                                                                           \
    "wav|flac|mp3|ogg|oga|opus|m4a|m4b|aac|sph|nist|aif|aiff|aifc|au|caf|wma|amr|ac3|w64|rf64|wv|" \
    "ape|mp2|mka|mp4|mkv|webm|mov|avi|3gp"

typedef struct reader {
    manifest *list;
    enum {
        UNKNOWN,
        PATHS,
        KALDI,
        TABLE,
        JSON_LINES
    } form;
    char separator[2];
    int path_column, id_column;
} reader;

static const char *name_in(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(name_in(path), '.');
    return dot && dot > name_in(path) ? dot : path + strlen(path);
}

static bool is_media(const char *path) {
    char *extension = (char *)extension_of(path);
    return *extension++ && text_find_column(&extension, 1, MEDIA_EXTENSIONS) == 0;
}

static bool stays_in_folder(const char *id) {
    for (const char *part = id;; part += strcspn(part, "/") + 1) {
        const size_t length = strcspn(part, "/");
        if (length == 0 || length > MAX_NAME_BYTES || *part == '.')
            return false;
        if (!part[length])
            return strlen(id) < CLA_PATH_BYTES / 2;
    }
}

/* `id_bytes` of `id` name the recording. */
static clattn_status add(manifest *list, const char *id, size_t id_bytes, const char *path) {
    CLA_TRY(grow_array(&list->items, list->count, sizeof *list->items));
    recording *item = &list->items[list->count++];
    *item = (recording){.id = strndup(id, id_bytes), .path = strdup(path)};
    CLA_CHECK(item->id && item->path, CLATTN_ERROR_MEMORY, "out of memory");
    if (!stays_in_folder(item->id))
        item->refusal = "its id is no file name inside the output folder: a part is empty, too "
                        "long or starts with a dot";
    return CLATTN_OK;
}

/* A relative path is tried from the working folder, as Kaldi does, then from the manifest's. */
static const char *locate(const text_file *file, const char *path, char beside[CLA_PATH_BYTES]) {
    snprintf(beside, CLA_PATH_BYTES, "%.*s%s", (int)(name_in(file->path) - file->path), file->path,
             path);
    return *path != '/' && access(path, F_OK) != 0 && access(beside, F_OK) == 0 ? beside : path;
}

static bool exists(const text_file *file, const char *path) {
    char beside[CLA_PATH_BYTES];
    return access(locate(file, path, beside), F_OK) == 0;
}

static bool may_be_recording(const text_file *file, const char *path) {
    return is_media(path) || exists(file, path);
}

static clattn_status add_listed(const text_file *file, const char *id, const char *path) {
    char beside[CLA_PATH_BYTES];
    manifest *list = ((reader *)file->user)->list;
    const char *stem = name_in(path);
    CHECK_FILE(*path, "the entry has no path");
    CLA_TRY(add(list, id ? id : stem, id ? strlen(id) : (size_t)(extension_of(path) - stem),
                locate(file, path, beside)));
    if (path[strlen(path) - 1] == '|')
        list->items[list->count - 1].refusal =
            "this is a command, and commands are never run; give the audio file's path";
    return CLATTN_OK;
}

static clattn_status read_seconds(const json_t *entry, const char *key, double *seconds) {
    const json_t *value = json_object_get(entry, key);
    *seconds = json_number_value(value);
    CHECK_FILE(!value || json_is_null(value) ||
                   (json_is_number(value) && *seconds >= 0 && *seconds < MAX_SECONDS),
               "%s must be a number of seconds, 0 or more", key);
    return CLATTN_OK;
}

static clattn_status add_json(const text_file *file, const json_t *entry) {
    static const char *const id_keys[] = {"id", "key", "utt_id"};
    const char *path = json_string_value(json_object_get(entry, "audio_filepath")), *id = NULL;
    char number[24];
    CHECK_FILE(path, "the entry has no audio_filepath");
    for (size_t i = 0; i < CLA_COUNT(id_keys) && !id; i++) {
        const json_t *value = json_object_get(entry, id_keys[i]);
        snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        id = json_is_integer(value) ? number : json_string_value(value);
    }
    CLA_TRY(add_listed(file, id, path));
    const manifest *list = ((reader *)file->user)->list;
    CLA_TRY(read_seconds(entry, "offset", &list->items[list->count - 1].offset));
    return read_seconds(entry, "duration", &list->items[list->count - 1].duration);
}

static clattn_status take_json(const text_file *file, const char *line) {
    json_error_t error;
    json_t *entry = json_loads(line, 0, &error);
    CHECK_FILE(entry, "not JSON: %s", error.text);
    const clattn_status status = add_json(file, entry);
    json_decref(entry);
    return status;
}

static char *after_key(char *line) {
    line += strcspn(line, " \t");
    return line + strspn(line, " \t");
}

/* A row of column names makes the file a table, and the few lines above it titles. */
static bool take_header(const text_file *file, reader *r, const char *line) {
    char copy[CLA_PATH_BYTES], *fields[MAX_FIELDS];
    if (r->form > PATHS || r->list->count > MAX_TITLES || may_be_recording(file, line))
        return false;
    for (int64_t i = 0; i < r->list->count; i++)
        if (may_be_recording(file, r->list->items[i].path))
            return false;
    r->separator[0] = line[strcspn(line, ",;\t")];
    snprintf(copy, sizeof copy, "%s", line);
    const int count = text_split(copy, r->separator, fields);
    r->path_column = text_find_column(fields, count, PATH_COLUMNS);
    r->id_column = text_find_column(fields, count, ID_COLUMNS);
    if (r->path_column < 0)
        return false;
    manifest_free(r->list);
    *r->list = (manifest){0};
    r->form = TABLE;
    return true;
}

static clattn_status choose_form(const text_file *file, reader *r, char *line) {
    CHECK_FILE(*line != '[' || may_be_recording(file, line),
               "this is a JSON array; put one object on each line");
    const bool keyed = strcasecmp(extension_of(file->path), ".scp") == 0 ||
                       (!exists(file, line) && *after_key(line) &&
                        (exists(file, after_key(line)) || line[strlen(line) - 1] == '|'));
    r->form = *line == '{' ? JSON_LINES : keyed ? KALDI : PATHS;
    return CLATTN_OK;
}

static clattn_status take_line(text_file *file, char *line) {
    reader *r = file->user;
    char *fields[MAX_FIELDS];
    if ((*line == '#' && !exists(file, line)) || (*line != '{' && take_header(file, r, line)))
        return CLATTN_OK;
    if (r->form == UNKNOWN)
        CLA_TRY(choose_form(file, r, line));
    if (r->form == JSON_LINES)
        return take_json(file, line);
    if (r->form == TABLE) {
        const int count = text_split(line, r->separator, fields);
        CHECK_FILE(count > r->path_column && count > r->id_column,
                   "the row has fewer fields than the header");
        return add_listed(file, r->id_column < 0 ? NULL : fields[r->id_column],
                          fields[r->path_column]);
    }
    char *path = r->form == KALDI ? after_key(line) : line;
    if (r->form == KALDI)
        line[strcspn(line, " \t")] = '\0';
    if (*path && path[strlen(path) - 1] != '|')
        text_split(path, "", fields);
    return add_listed(file, r->form == KALDI ? line : NULL, path);
}

static int is_shown(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

/* Adds the media files below `path`, whose first `root` bytes are no part of an id. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static clattn_status walk(manifest *list, const char *path, size_t root, int depth) {
    struct dirent **entries;
    CHECK_FILE(depth < MAX_DEPTH, "%s is more than %d folders deep; is it a loop of links?", path,
               MAX_DEPTH);
    const int count = scandir(path, &entries, is_shown, alphasort);
    CHECK_FILE(count >= 0, "cannot read %s: %s", path, strerror(errno));
    clattn_status status = CLATTN_OK;
    for (int i = 0; i < count; i++) {
        char child[CLA_PATH_BYTES];
        struct stat kind;
        snprintf(child, sizeof child, "%s/%s", path, entries[i]->d_name);
        free(entries[i]);
        if (status == CLATTN_OK && stat(child, &kind) == 0 && S_ISDIR(kind.st_mode))
            status = walk(list, child, root, depth + 1);
        else if (status == CLATTN_OK && is_media(child))
            status = add(list, child + root, (size_t)(extension_of(child) - child) - root, child);
    }
    free(entries);
    return status;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(((const recording *)a)->id, ((const recording *)b)->id);
}

static clattn_status check_ids(const manifest *list, const char *path) {
    recording *sorted;
    clattn_status status = CLATTN_OK;
    CLA_NEW(sorted, list->count);
    memcpy(sorted, list->items, (size_t)list->count * sizeof *sorted);
    qsort(sorted, (size_t)list->count, sizeof *sorted, compare_ids);
    for (int64_t i = 1; i < list->count && status == CLATTN_OK; i++)
        if (compare_ids(&sorted[i - 1], &sorted[i]) == 0)
            status = CLA_FAIL(
                CLATTN_ERROR_FILE,
                "%s: %s and %s have the same id '%s'; give each entry its own key in a wav.scp, or "
                "its own \"id\" in JSON lines",
                path, sorted[i - 1].path, sorted[i].path, sorted[i].id);
    free(sorted);
    return status;
}

clattn_status manifest_read(manifest *list, const char *path) {
    struct stat kind;
    reader r = {.list = list};
    CLA_TRY(stat(path, &kind) == 0 && S_ISDIR(kind.st_mode) ? walk(list, path, strlen(path) + 1, 0)
                                                            : text_read(path, take_line, &r));
    CHECK_FILE(list->count > 0, "%s holds no recordings", path);
    return check_ids(list, path);
}

void manifest_free(manifest *list) {
    for (int64_t i = 0; i < list->count; i++) {
        free(list->items[i].id);
        free(list->items[i].path);
    }
    free(list->items);
}
