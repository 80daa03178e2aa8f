#include "cli/text.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES (1 << 20)
#define BLANKS " \t"

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end > 0 && strchr(BLANKS, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static clattn_status read_line(FILE *stream, char *line, bool *more) {
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r') {
        CHECK_FILE(c != 0, "this is binary data or UTF-16; save the file as UTF-8 text");
        CHECK_FILE(length < MAX_LINE_BYTES, "the line has more than %d bytes", MAX_LINE_BYTES);
        line[length++] = (char)c;
    }
    CHECK_FILE(!ferror(stream), "%s", strerror(errno));
    if (c == '\r' && (c = getc_unlocked(stream)) != '\n')
        ungetc(c, stream);
    line[length] = '\0';
    *more = c != EOF;
    return CLATTN_OK;
}

static clattn_status read_lines(text_file *file, FILE *stream, char *buffer,
                                clattn_status (*take)(text_file *file, char *line)) {
    for (bool more = true; more;) {
        file->number++;
        CLA_TRY(read_line(stream, buffer, &more));
        char *line = trim(buffer + (strncmp(buffer, "\xef\xbb\xbf", 3) == 0 ? 3 : 0));
        if (line[strspn(line, ",;\"" BLANKS)]) /* A spreadsheet's blank row keeps its separators. */
            CLA_TRY(take(file, line));
    }
    return CLATTN_OK;
}

clattn_status text_read(const char *path, clattn_status (*take)(text_file *file, char *line),
                        void *user) {
    static char buffer[MAX_LINE_BYTES + 1];
    text_file file = {.path = path, .user = user};
    FILE *stream = fopen(path, "rb");
    CHECK_FILE(stream, "cannot open %s: %s", path, strerror(errno));
    const clattn_status status = read_lines(&file, stream, buffer, take);
    fclose(stream);
    if (status != CLATTN_OK)
        cla_set_error("%s, line %ld: %s", path, file.number, clattn_last_error());
    return status;
}

/* Removes the quotes of a field that starts with one, and returns what follows them. */
static char *unquote(char *field) {
    char *from = field + 1, *to = field;
    while (*from && (*from != '"' || *++from == '"'))
        *to++ = *from++;
    *to = '\0';
    return from;
}

int text_split(char *line, const char *separators, char *fields[MAX_FIELDS]) {
    const bool blanks_separate = strchr(separators, ' ');
    int count = 0;
    for (bool more = true; more && count < MAX_FIELDS;) {
        line += strspn(line, blanks_separate ? BLANKS : " ");
        const bool quoted = *line == '"';
        char *end = quoted ? unquote(line) : line;
        end += strcspn(end, separators);
        char *next = blanks_separate ? end + strspn(end, BLANKS) : end;
        more = *next != '\0';
        if (more && strchr(separators, *next))
            next++;
        *end = '\0';
        fields[count++] = quoted ? line : trim(line);
        line = next;
    }
    return count;
}

int text_find_column(char *const *fields, int count, const char *names) {
    for (; *names; names += strcspn(names, "|"), names += *names != '\0') {
        const size_t length = strcspn(names, "|");
        for (int i = 0; i < count; i++)
            if (strlen(fields[i]) == length && strncasecmp(fields[i], names, length) == 0)
                return i;
    }
    return -1;
}

clattn_status grow_array(void *pointer_to_array, int64_t count, size_t element_bytes) {
    void *array;
    if (count & (count - 1)) /* It doubles at each power of two. */
        return CLATTN_OK;
    memcpy(&array, pointer_to_array, sizeof array);
    array = realloc(array, (size_t)(count ? 2 * count : 1) * element_bytes);
    CLA_CHECK(array, CLATTN_ERROR_MEMORY, "out of memory");
    memcpy(pointer_to_array, &array, sizeof array);
    return CLATTN_OK;
}
