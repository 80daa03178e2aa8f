/* What `clattn tune` found on one device and driver. docs/devices.md gives the file's format. */
#ifndef CLA_TUNING_H
#define CLA_TUNING_H

#include "base/error.h"
#include "base/os.h"

#define CLA_MAX_SETTINGS 192
#define CLA_SETTING_VALUES 17

/* A choice of sizes for one subject. Unused values are zero. */
typedef struct cla_setting {
    char subject[40];
    int values[CLA_SETTING_VALUES];
    bool avoided; /* It failed, or the tuner never came back from it. */
} cla_setting;

typedef struct cla_tuning {
    int count;
    cla_setting settings[CLA_MAX_SETTINGS];
} cla_tuning;

/* False if there is no folder. */
bool cla_tuning_path(char path[CLA_PATH_BYTES], const char *folder, const clattn_device_info *info);

/* A missing file is an empty tuning. So is a bad one, which also gives a failure. */
clattn_status cla_tuning_read(cla_tuning *tuning, const char *path, const clattn_device_info *info);

/* Once this returns, the file survives a reset of the machine. */
clattn_status cla_tuning_write(const cla_tuning *tuning, const char *path,
                               const clattn_device_info *info);

/* Whether the tuning has this subject with these values, chosen or avoided as `setting` is. */
bool cla_tuning_has(const cla_tuning *tuning, const cla_setting *setting);

/* A chosen setting replaces the subject's earlier choice. False if there is no room. */
bool cla_tuning_add(cla_tuning *tuning, const cla_setting *setting);

#endif
