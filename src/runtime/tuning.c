#include "runtime/tuning.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arith.h"

#define FORMAT_VERSION 1
#define LINE_BYTES 256
#define MAX_FILE_BYTES ((size_t)CLA_MAX_SETTINGS * LINE_BYTES)
#define HEAD_FORMAT "clattn-tuning %d %016" PRIx64 "\n"
#define MAX_VALUE 99999

#define CHECK_FILE(condition, ...) CLA_CHECK(condition, CLATTN_ERROR_FILE, __VA_ARGS__)

/* Unlike a cache key, it outlasts the library's version. */
static uint64_t device_key(const clattn_device_info *info) {
    const char *const parts[] = {info->platform, info->name, info->driver};
    uint64_t key = CLA_HASH_START;
    for (size_t i = 0; i < CLA_COUNT(parts); i++)
        key = cla_hash(key, parts[i], strlen(parts[i]) + 1);
    return key;
}

bool cla_tuning_path(char path[CLA_PATH_BYTES], const char *folder,
                     const clattn_device_info *info) {
    return *folder && snprintf(path, CLA_PATH_BYTES, "%s/tuning-%016" PRIx64 ".txt", folder,
                               device_key(info)) < CLA_PATH_BYTES;
}

/* The checksum starts from the device's key, so that another driver's file does not pass. */
static size_t print_head(char head[LINE_BYTES], const char *body, const clattn_device_info *info) {
    return (size_t)snprintf(head, LINE_BYTES, HEAD_FORMAT, FORMAT_VERSION,
                            cla_hash(device_key(info), body, strlen(body)));
}

static clattn_status parse_line(cla_tuning *tuning, const char *line) {
    cla_setting setting = {0};
    char verb[8];
    int used = 0;
    CHECK_FILE(sscanf(line, "%7s %39s%n", verb, setting.subject, &used) == 2,
               "a line has no subject");
    setting.avoided = strcmp(verb, "use") != 0;
    line += used;
    for (int i = 0; *line == ' '; i++) {
        char *end;
        const long value = strtol(line, &end, 10);
        CHECK_FILE(end != line && i < CLA_SETTING_VALUES && value >= 0 && value <= MAX_VALUE,
                   "%s has a bad value", setting.subject);
        setting.values[i] = (int)value;
        line = end;
    }
    CHECK_FILE(cla_tuning_add(tuning, &setting), "it has too many lines");
    return CLATTN_OK;
}

static clattn_status parse(cla_tuning *tuning, char *text, const clattn_device_info *info) {
    char head[LINE_BYTES], *end = strchr(text, '\n');
    CHECK_FILE(end && strncmp(text, head, print_head(head, end + 1, info)) == 0,
               "it is damaged or edited, or is from another driver or a later clattn");
    for (char *line = end + 1; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        CLA_TRY(parse_line(tuning, line));
    }
    return CLATTN_OK;
}

clattn_status cla_tuning_read(cla_tuning *tuning, const char *path,
                              const clattn_device_info *info) {
    size_t bytes;
    char *text = cla_read_file(path, MAX_FILE_BYTES, &bytes);
    tuning->count = 0;
    const clattn_status status = text ? parse(tuning, text, info) : CLATTN_OK;
    free(text);
    if (status == CLATTN_OK)
        return CLATTN_OK;
    tuning->count = 0;
    return CLA_FAIL(status, "%s is ignored: %s; run `clattn tune` again", path,
                    clattn_last_error());
}

static char *print_line(char *to, const cla_setting *setting) {
    int count = CLA_SETTING_VALUES;
    while (count > 0 && !setting->values[count - 1])
        count--;
    to += sprintf(to, "%s %s", setting->avoided ? "avoid" : "use", setting->subject);
    for (int i = 0; i < count; i++)
        to += sprintf(to, " %d", setting->values[i]);
    return to + sprintf(to, "\n");
}

clattn_status cla_tuning_write(const cla_tuning *tuning, const char *path,
                               const clattn_device_info *info) {
    char head[LINE_BYTES], *body;
    CLA_NEW(body, MAX_FILE_BYTES);
    char *end = body;
    for (int i = 0; i < tuning->count; i++)
        end = print_line(end, &tuning->settings[i]);
    const bool written =
        cla_write_file(path, head, print_head(head, body, info), body, (size_t)(end - body), true);
    const int cause = errno;
    free(body);
    CHECK_FILE(written, "cannot write %s: %s", path, strerror(cause));
    return CLATTN_OK;
}

static bool same_kind(const cla_setting *a, const cla_setting *b) {
    return a->avoided == b->avoided && strcmp(a->subject, b->subject) == 0;
}

bool cla_tuning_has(const cla_tuning *tuning, const cla_setting *setting) {
    for (const cla_setting *s = tuning->settings; s < tuning->settings + tuning->count; s++)
        if (same_kind(s, setting) && memcmp(s->values, setting->values, sizeof s->values) == 0)
            return true;
    return false;
}

bool cla_tuning_add(cla_tuning *tuning, const cla_setting *setting) {
    int place = setting->avoided ? tuning->count : 0;
    while (place < tuning->count && !same_kind(&tuning->settings[place], setting))
        place++;
    if (place == CLA_MAX_SETTINGS)
        return false;
    tuning->settings[place] = *setting;
    tuning->count += place == tuning->count;
    return true;
}
