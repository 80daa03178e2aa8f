#include "runtime/device.h"

#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "base/os.h"
#include "runtime/drivers.h"
#include "runtime/no_device.h"

/* From the extensions cl_khr_icd, cl_khr_integer_dot_product and cl_nv_device_attribute_query,
 * which not all headers have. */
#define PLATFORM_NOT_FOUND (-1001)
#define PACKED_DOT_ACCELERATION 0x1075
#define COMPUTE_CAPABILITY_MAJOR 0x4000
#define COMPUTE_CAPABILITY_MINOR 0x4001

/* A fifth of a second at 10 GFLOP/s, less than a compute unit of a phone's GPU delivers. */
#define LAUNCH_FLOPS_PER_UNIT 2e9

clattn_status cla_cl_status(cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return CLATTN_OK;
    if (error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return CLA_FAIL(CLATTN_ERROR_MEMORY, "cannot %s: out of memory (OpenCL error %d)", action,
                        error);
    return CLA_FAIL(CLATTN_ERROR_DEVICE, "cannot %s: OpenCL error %d", action, error);
}

typedef struct device_list {
    cla_platforms platforms;
    cl_device_id ids[CLA_MAX_DEVICES];
    int32_t count;
    char idle_platform[256]; /* The name of one with no device. PoCL's is preferred. */
} device_list;

/* Those of the platforms from `first` on. */
static void add_devices(device_list *all, int first) {
    for (int i = first; i < all->platforms.count; i++) {
        cl_platform_id platform = all->platforms.ids[i];
        cl_uint found = 0;
        /* A driver whose hardware is absent must not hide the others. */
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, (cl_uint)(CLA_MAX_DEVICES - all->count),
                           all->ids + all->count, &found) == CL_SUCCESS &&
            found)
            all->count = (int32_t)cla_min(all->count + (int64_t)found, CLA_MAX_DEVICES);
        else if (strcmp(all->idle_platform, CLA_POCL_PLATFORM) != 0)
            clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof all->idle_platform - 1,
                              all->idle_platform, NULL);
    }
}

static clattn_status list_unlocked(device_list *all) {
    cl_uint count = 0;
    const cl_int error = clGetPlatformIDs(CLA_MAX_PLATFORMS, all->platforms.ids, &count);
    if (error != PLATFORM_NOT_FOUND)
        CLA_TRY(cla_cl_status(error, "list the OpenCL platforms"));
    const int listed = all->platforms.count = error ? 0 : (int)cla_min(count, CLA_MAX_PLATFORMS);
    add_devices(all, 0);
    if (all->count && cla_drivers_are_chosen())
        return CLATTN_OK;
    cla_add_unlisted_platforms(&all->platforms);
    add_devices(all, listed);
    return CLATTN_OK;
}

/* PoCL reports no device to a thread that asks while another one initialises it. */
static clattn_status list(device_list *all) {
    *all = (device_list){0};
    cla_lock();
    const clattn_status status = list_unlocked(all);
    cla_unlock();
    return status;
}

#define QUERY(id, name, into)                                                                      \
    CLA_TRY(cla_cl_status(clGetDeviceInfo(id, name, sizeof(into), &(into), NULL), "read " #name))

static clattn_status read_info(cl_device_id id, clattn_device_info *info) {
    cl_platform_id platform[1];
    cl_device_type type;
    *info = (clattn_device_info){.struct_size = sizeof *info};
    QUERY(id, CL_DEVICE_NAME, info->name);
    QUERY(id, CL_DRIVER_VERSION, info->driver);
    QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_buffer_bytes);
    QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    QUERY(id, CL_DEVICE_TYPE, type);
    QUERY(id, CL_DEVICE_PLATFORM, platform);
    info->is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    return cla_cl_status(clGetPlatformInfo(platform[0], CL_PLATFORM_NAME, sizeof info->platform,
                                           info->platform, NULL),
                         "read CL_PLATFORM_NAME");
}

/* Mesa's Clover, for one, offers GPUs with OpenCL C 1.1 alone. */
static clattn_status check_usable(cl_device_id id, const clattn_device_info *info) {
    char language[256] = "";
    cl_bool available, compiles;
    QUERY(id, CL_DEVICE_AVAILABLE, available);
    QUERY(id, CL_DEVICE_COMPILER_AVAILABLE, compiles);
    QUERY(id, CL_DEVICE_OPENCL_C_VERSION, language);
    CLA_CHECK(available && compiles, CLATTN_ERROR_NO_DEVICE, "%s %s", info->name,
              available ? "has no compiler" : "is not available");
    CLA_CHECK(strcmp(language, "OpenCL C 1.2") >= 0, CLATTN_ERROR_NO_DEVICE,
              "%s has %s from %s, and clattn needs 1.2", info->name, language, info->platform);
    return CLATTN_OK;
}

/* CLATTN_VECTOR_BITS holds a CPU to narrower vectors than it has, and to their instructions. */
static clattn_status describe_vectors(cla_device *device, cl_uint width) {
    const char *bits = getenv("CLATTN_VECTOR_BITS");
    const int most = !bits || !*bits || !strcmp(bits, "512") ? 16
                     : !strcmp(bits, "256")                  ? 8
                     : !strcmp(bits, "128")                  ? 4
                                                             : 0;
    CLA_REQUIRE(most, "CLATTN_VECTOR_BITS is '%s'; set it to 128, 256 or 512", bits);
    device->vector_width = (int)cla_min(width >= 16 ? 16 : width >= 8 ? 8 : 4, most);
    device->cpu_features = device->is_cpu ? cla_cpu_features() : 0;
    if (device->vector_width < 16)
        device->cpu_features &= ~(CLA_CPU_AVX512 | CLA_CPU_AVX512_VNNI | CLA_CPU_AVX512_BF16);
    if (device->vector_width < 8)
        device->cpu_features &= ~(CLA_CPU_AVX2 | CLA_CPU_AVX_VNNI);
    const bool has_16 = device->vector_width == 8 || device->cpu_features == CLA_CPU_SSSE3;
    device->vector_registers = has_16 ? 16 : 32; /* AVX2 or SSE; else AVX-512 or NEON. */
    return CLATTN_OK;
}

static clattn_status describe_extensions(cla_device *device) {
    size_t bytes;
    char *names;
    CLA_TRY(cla_cl_status(clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes),
                          "read CL_DEVICE_EXTENSIONS"));
    CLA_NEW(names, bytes + 1);
    const cl_int error = clGetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, bytes, names, NULL);
    device->has_integer_dot = strstr(names, "cl_khr_integer_dot_product");
    free(names);
    /* Signed, unsigned and mixed, then the same with saturation. Only version 2 has the query. */
    cl_bool is_fast[6] = {CL_TRUE, CL_TRUE, CL_TRUE};
    if (device->has_integer_dot)
        clGetDeviceInfo(device->id, PACKED_DOT_ACCELERATION, sizeof is_fast, is_fast, NULL);
    device->fast_signed_dot = device->has_integer_dot && is_fast[0];
    device->fast_mixed_dot = device->has_integer_dot && is_fast[2];
    return cla_cl_status(error, "read CL_DEVICE_EXTENSIONS");
}

static cla_driver driver_of(const cla_device *device) {
    if (strcmp(device->info.platform, CLA_POCL_PLATFORM) == 0)
        return CLA_DRIVER_POCL;
    return device->is_cpu && strstr(device->info.platform, "Intel(R)") ? CLA_DRIVER_INTEL_CPU
                                                                       : CLA_DRIVER_OTHER;
}

static clattn_status describe_limits(cla_device *device) {
    size_t group, items[16], argument_bytes;
    QUERY(device->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group);
    QUERY(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, items);
    QUERY(device->id, CL_DEVICE_MAX_PARAMETER_SIZE, argument_bytes);
    QUERY(device->id, CL_DEVICE_LOCAL_MEM_SIZE, device->local_bytes);
    device->max_group = (int)cla_min(cla_min((int64_t)group, (int64_t)items[0]), 1024);
    device->argument_bytes = (int64_t)argument_bytes;
    device->local_bytes -= CLA_SPARE_LOCAL_BYTES;
    return CLATTN_OK;
}

clattn_status cla_device_describe(cl_device_id id, cla_device *device) {
    cl_device_type type;
    cl_uint width;
    *device = (cla_device){.id = id};
    CLA_TRY(read_info(id, &device->info));
    CLA_TRY(check_usable(id, &device->info));
    QUERY(id, CL_DEVICE_TYPE, type);
    QUERY(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width);
    CLA_TRY(describe_limits(device));
    if (strcmp(device->info.platform, "NVIDIA CUDA") == 0) {
        cl_uint major, minor;
        QUERY(id, COMPUTE_CAPABILITY_MAJOR, major);
        QUERY(id, COMPUTE_CAPABILITY_MINOR, minor);
        device->nvidia_sm = (int)(10 * major + minor);
    }

    const char *shapes = getenv("CLATTN_KERNELS");
    const bool forced = shapes && *shapes;
    CLA_REQUIRE(!forced || strcmp(shapes, "gpu") == 0,
                "CLATTN_KERNELS is '%s'; set it to 'gpu' or leave it unset", shapes);
    /* llvmpipe imitates a GPU, and takes many minutes to compile a kernel in CPU shape. */
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !device->info.is_gpu &&
                     !strstr(device->info.name, CLA_LLVMPIPE);
    device->gpu_shapes = forced || !device->is_cpu;
    device->driver = driver_of(device);
    CLA_TRY(describe_extensions(device));
    CLA_TRY(describe_vectors(device, width));
    device->launch_flops = LAUNCH_FLOPS_PER_UNIT * device->info.compute_units;
    /* No watchdog runs on a CPU, and these GPUs finish far more in the same time. */
    if (device->is_cpu || device->nvidia_sm >= 80)
        device->launch_flops *= 16;
    return CLATTN_OK;
}

static bool contains(const char *text, const char *part) {
    for (; *text; text++) {
        size_t i = 0;
        while (part[i] && tolower((unsigned char)text[i]) == tolower((unsigned char)part[i]))
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

static bool names_kind(const char *choice, const char *kind) {
    return strlen(choice) == strlen(kind) && contains(choice, kind);
}

/* What a choice is matched against. It stays empty as far as the driver fails to tell. */
typedef struct offer {
    clattn_device_info info;
    cl_device_type type;
    int64_t merit;
} offer;

static bool matches(const char *choice, int32_t index, const offer *o) {
    if (!*choice)
        return true;
    if (choice[strspn(choice, "0123456789")] == '\0')
        return strtol(choice, NULL, 10) == index;
    if (names_kind(choice, "gpu"))
        return o->info.is_gpu;
    if (names_kind(choice, "cpu"))
        return o->type & CL_DEVICE_TYPE_CPU && !o->info.is_gpu;
    return contains(o->info.name, choice) || contains(o->info.platform, choice);
}

/* GPUs with their own memory, integrated GPUs, CPUs and last accelerators, which are mostly FPGAs
 * and their emulators; then by compute units. */
static clattn_status read_offer(cl_device_id id, offer *o) {
    cl_bool integrated = CL_TRUE;
    *o = (offer){0};
    CLA_TRY(read_info(id, &o->info));
    QUERY(id, CL_DEVICE_TYPE, o->type);
    /* OpenCL 2.0 deprecates this query, so its failure is none of the device's. */
    clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof integrated, &integrated, NULL);
    const int64_t kind = o->info.is_gpu ? 2 + !integrated : (o->type & CL_DEVICE_TYPE_CPU) != 0;
    o->merit = (kind << 32) + o->info.compute_units;
    return check_usable(id, &o->info);
}

/* The outcome of matching a choice against all devices. */
typedef struct search {
    cl_device_id id;
    offer best;                      /* Its merit is negative if there is none. */
    char refusal[CLA_MESSAGE_BYTES]; /* Of a device that matches. A GPU's is preferred. */
    bool refuses_gpu;
} search;

static void search_devices(const device_list *all, const char *choice, search *s) {
    *s = (search){.best.merit = -1};
    for (int32_t i = 0; i < all->count; i++) {
        offer o;
        const bool usable = read_offer(all->ids[i], &o) == CLATTN_OK;
        if (!matches(choice, i, &o))
            continue;
        if (!usable && !s->refuses_gpu) {
            snprintf(s->refusal, sizeof s->refusal, "%s", clattn_last_error());
            s->refuses_gpu = o.info.is_gpu;
        } else if (usable && o.merit > s->best.merit) {
            s->best = o;
            s->id = all->ids[i];
        }
    }
}

static bool explain_no_gpu(const device_list *all, const search *s, char why[CLA_MESSAGE_BYTES]) {
    snprintf(why, CLA_MESSAGE_BYTES, "%s", s->refuses_gpu ? s->refusal : all->platforms.failure);
    return *why || cla_explain_idle_gpu("", why);
}

clattn_status cla_device_choose(const char *choice, cl_device_id *id,
                                char why_no_gpu[CLA_MESSAGE_BYTES]) {
    device_list all;
    search s;
    char why[CLA_MESSAGE_BYTES];
    *why_no_gpu = '\0';
    CLA_TRY(list(&all));
    if (!choice)
        choice = getenv("CLATTN_DEVICE");
    if (!choice)
        choice = "";
    search_devices(&all, choice, &s);
    if (s.best.merit >= 0) {
        *id = s.id;
        if (!*choice && !s.best.info.is_gpu)
            explain_no_gpu(&all, &s, why_no_gpu);
        return CLATTN_OK;
    }
    CLA_CHECK(!*s.refusal, CLATTN_ERROR_NO_DEVICE, "the device cannot be used: %s", s.refusal);
    if (!all.count) {
        cla_explain_no_device(all.idle_platform, explain_no_gpu(&all, &s, why) ? why : NULL);
        return CLATTN_ERROR_NO_DEVICE;
    }
    CLA_CHECK(!names_kind(choice, "gpu") || !explain_no_gpu(&all, &s, why), CLATTN_ERROR_NO_DEVICE,
              "no GPU can be used: %s", why);
    return CLA_FAIL(
        CLATTN_ERROR_NO_DEVICE,
        "no OpenCL device matches '%s'; give a number from 0 to %d, 'cpu', 'gpu' or a part "
        "of a name that `clattn devices` lists",
        choice, all.count - 1);
}

static clattn_status find(int32_t index, cl_device_id *id) {
    device_list all;
    CLA_TRY(list(&all));
    CLA_REQUIRE(index >= 0 && index < all.count, "the device index is %d, but there are %d devices",
                index, all.count);
    *id = all.ids[index];
    return CLATTN_OK;
}

clattn_status cla_device_check(int32_t index) {
    cl_device_id id;
    offer o;
    CLA_TRY(find(index, &id));
    return read_offer(id, &o);
}

clattn_status clattn_device_count(int32_t *count) {
    CLA_NOT_NULL(count);
    device_list all;
    const clattn_status status = list(&all);
    *count = all.count;
    return status;
}

clattn_status clattn_device_get_info(int32_t index, clattn_device_info *info) {
    cl_device_id id;
    clattn_device_info found;
    CLA_TRY(find(index, &id));
    CLA_TRY(read_info(id, &found));
    return cla_write_struct(info, &found, sizeof found, "the device info");
}
