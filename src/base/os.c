#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <process.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#define MAX_TALLY 16 /* A longer file is not one of ours. */

#ifdef _WIN32

static SRWLOCK mutex = SRWLOCK_INIT;
#define mutex_take AcquireSRWLockExclusive
#define mutex_give ReleaseSRWLockExclusive
#define sync_file _commit
#define file_status _stat64
#define get_file_status _fstat64
#define seek_file _fseeki64
#define resize_file _chsize

double cla_seconds(void) {
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return (double)now.QuadPart / (double)rate.QuadPart;
}

/* An empty path, which no call accepts, if it is not UTF-8. */
static const wchar_t *widen(const char *path, wchar_t wide[CLA_PATH_BYTES]) {
    return MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, CLA_PATH_BYTES) ? wide : L"";
}

#define WIDE(path) widen(path, (wchar_t[CLA_PATH_BYTES]){0})
#define open_file(path, mode) _wfopen(WIDE(path), L##mode)
#define make_folder(path) _wmkdir(WIDE(path))
#define remove_file(path) _wremove(WIDE(path))
#define replace_file(from, to) MoveFileExW(WIDE(from), WIDE(to), MOVEFILE_REPLACE_EXISTING)
#define open_descriptor(path, flags) _wopen(WIDE(path), (flags) | O_NOINHERIT, S_IREAD | S_IWRITE)

/* It locks a byte far past the end, since a lock here also bars reading and writing. */
static bool try_lock(int file, bool alone) {
    return LockFileEx((HANDLE)_get_osfhandle(file),
                      LOCKFILE_FAIL_IMMEDIATELY | (alone ? LOCKFILE_EXCLUSIVE_LOCK : 0), 0, 1, 0,
                      &(OVERLAPPED){.OffsetHigh = 1});
}

bool cla_user_cache_folder(char path[CLA_PATH_BYTES]) {
    const wchar_t *folder = _wgetenv(L"LOCALAPPDATA");
    const int room = CLA_PATH_BYTES - (int)sizeof "/clattn";
    return folder && WideCharToMultiByte(CP_UTF8, 0, folder, -1, path, room, NULL, NULL) &&
           strcat(path, "/clattn");
}

void *cla_allocate_pages(size_t bytes) {
    return _aligned_malloc(bytes, 4096);
}

void cla_free_pages(void *memory) {
    _aligned_free(memory);
}

void *cla_map_file(const char *path, int64_t offset, size_t bytes) {
    (void)path, (void)offset, (void)bytes;
    return NULL;
}

void cla_unmap_file(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

#else

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#define mutex_take pthread_mutex_lock
#define mutex_give pthread_mutex_unlock
#define open_file fopen
#define make_folder(path) mkdir(path, 0777)
#define remove_file remove
#define replace_file(from, to) (rename(from, to) == 0)
#define sync_file fsync
#define file_status stat
#define get_file_status fstat
#define seek_file fseeko
#define resize_file ftruncate
#define open_descriptor(path, flags) open(path, (flags) | O_CLOEXEC | O_NONBLOCK, 0666)

static bool try_lock(int file, bool alone) {
    return flock(file, (alone ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
}

double cla_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool cla_user_cache_folder(char path[CLA_PATH_BYTES]) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache)
        return snprintf(path, CLA_PATH_BYTES, "%s/clattn", cache) < CLA_PATH_BYTES;
    return home && snprintf(path, CLA_PATH_BYTES, "%s/.cache/clattn", home) < CLA_PATH_BYTES;
}

void *cla_allocate_pages(size_t bytes) {
    void *memory;
    if (posix_memalign(&memory, CLA_HUGE_PAGE, bytes) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes - bytes % CLA_HUGE_PAGE, MADV_HUGEPAGE);
#endif
    return memory;
}

void cla_free_pages(void *memory) {
    free(memory);
}

void *cla_map_file(const char *path, int64_t offset, size_t bytes) {
    const int file = open_descriptor(path, O_RDONLY);
    if (file < 0)
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, offset);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

void cla_unmap_file(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

#endif

static _Thread_local int lock_depth;

void cla_lock(void) {
    if (lock_depth++ == 0)
        mutex_take(&mutex);
}

void cla_unlock(void) {
    if (--lock_depth == 0)
        mutex_give(&mutex);
}

unsigned cla_cpu_features(void) {
    unsigned features = 0;
#ifdef __x86_64__
    unsigned leaf[4] = {0};
    const bool avx2 = __builtin_cpu_supports("avx2");
    /* Older compilers have no name for AVX-VNNI. */
    __get_cpuid_count(7, 1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    features |= __builtin_cpu_supports("ssse3") ? CLA_CPU_SSSE3 : 0;
    features |= avx2 ? CLA_CPU_AVX2 : 0;
    features |= avx2 && leaf[0] >> 4 & 1 ? CLA_CPU_AVX_VNNI : 0;
    features |= __builtin_cpu_supports("avx512bw") ? CLA_CPU_AVX512 : 0;
    features |= __builtin_cpu_supports("avx512vnni") ? CLA_CPU_AVX512_VNNI : 0;
    features |= __builtin_cpu_supports("avx512bf16") ? CLA_CPU_AVX512_BF16 : 0;
#elif defined(__aarch64__) && defined(__linux__)
    features |= getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? CLA_CPU_ARM_DOT : 0;
#endif
    return features;
}

bool cla_make_folders(const char *path) {
    char prefix[CLA_PATH_BYTES];
    const size_t length = strlen(path);
    errno = ENAMETOOLONG;
    if (length >= sizeof prefix)
        return false;
    memcpy(prefix, path, length + 1);
    for (size_t i = 1; i < length; i++)
        if (path[i] == '/') {
            prefix[i] = '\0';
            make_folder(prefix); /* A parent that cannot be made shows in the last call. */
            prefix[i] = '/';
        }
    return make_folder(path) == 0 || errno == EEXIST;
}

/* A new file, hidden in the folder of `path`. */
static FILE *open_beside(const char *path, char temporary[CLA_PATH_BYTES]) {
    static atomic_uint serial;
    const char *slash = strrchr(path, '/');
    const int folder = slash ? (int)(slash + 1 - path) : 0;
    FILE *file = NULL;
    do { /* Machines that share a folder may have equal process numbers. */
        errno = ENAMETOOLONG;
        if (snprintf(temporary, CLA_PATH_BYTES, "%.*s.clattn-%d-%u.part", folder, path,
                     (int)getpid(), serial++) < CLA_PATH_BYTES)
            file = open_file(temporary, "wbx");
    } while (!file && errno == EEXIST);
    return file;
}

bool cla_write_file(const char *path, const void *head, size_t head_bytes, const void *body,
                    size_t body_bytes, bool durable) {
    char temporary[CLA_PATH_BYTES];
    FILE *file = open_beside(path, temporary);
    if (!file)
        return false;
    const bool written = fwrite(head, 1, head_bytes, file) == head_bytes &&
                         fwrite(body, 1, body_bytes, file) == body_bytes && fflush(file) == 0 &&
                         (!durable || sync_file(fileno(file)) == 0);
    if (fclose(file) == 0 && written && replace_file(temporary, path))
        return true;
    const int cause = errno;
    remove_file(temporary);
    errno = cause;
    return false;
}

char *cla_read_file(const char *path, size_t most, size_t *bytes) {
    FILE *file = cla_open(path);
    if (!file)
        return NULL;
    const int64_t size = cla_file_size(file);
    *bytes = (size_t)size;
    char *data = size >= 0 && (uint64_t)size <= most ? calloc(*bytes + 1, 1) : NULL;
    if (data && fread(data, 1, *bytes, file) != *bytes) {
        free(data);
        data = NULL;
    }
    fclose(file);
    return data;
}

void cla_remove_file(const char *path) {
    remove_file(path);
}

bool cla_tally_open(cla_tally *tally, const char *path, bool to_write) {
    struct file_status status;
    const int file = open_descriptor(path, to_write ? O_RDWR | O_CREAT : O_RDONLY);
    *tally = (cla_tally){0};
    if (file >= 0 && try_lock(file, to_write) && get_file_status(file, &status) == 0)
        *tally = (cla_tally){true, file, status.st_size <= MAX_TALLY ? (int)status.st_size : 0,
                             difftime(time(NULL), status.st_mtime)};
    else if (file >= 0)
        close(file);
    return tally->is_open;
}

void cla_tally_set(const cla_tally *tally, int count) {
    if (tally->is_open && resize_file(tally->file, count) == 0)
        sync_file(tally->file);
}

void cla_tally_close(cla_tally *tally) {
    if (tally->is_open)
        close(tally->file);
    tally->is_open = false;
}

FILE *cla_open(const char *path) {
    return open_file(path, "rb");
}

int64_t cla_file_size(FILE *file) {
    struct file_status status;
    return get_file_status(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size
                                                                                  : -1;
}

bool cla_seek(FILE *file, int64_t offset) {
    return seek_file(file, offset, SEEK_SET) == 0;
}
