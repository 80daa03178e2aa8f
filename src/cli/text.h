/* Lines and fields of text files as editors and spreadsheets save them. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include "cli/cli.h"

#define MAX_FIELDS 64

typedef struct text_file {
    const char *path;
    long number; /* Of the current line, from 1. */
    void *user;
} text_file;

/* Calls `take` with each line that is not blank, trimmed. Lines may end in LF, CRLF or CR, and the
 * file may start with a UTF-8 byte-order mark. A failure gets the file and the line put before it.
 */
clattn_status text_read(const char *path, clattn_status (*take)(text_file *file, char *line),
                        void *user);

/* Cuts a line in place at any of `separators`, and trims and unquotes the fields. A space among the
 * separators stands for a run of blanks. Returns the count; fields past MAX_FIELDS are dropped. */
int text_split(char *line, const char *separators, char *fields[MAX_FIELDS]);

/* The first field that equals one of `names`, in any letter case, or -1. They are separated by '|'.
 */
int text_find_column(char *const *fields, int count, const char *names);

/* Makes room for one more element after `count` of them. */
clattn_status grow_array(void *pointer_to_array, int64_t count, size_t element_bytes);

#endif
