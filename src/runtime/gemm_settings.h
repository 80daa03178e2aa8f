/* The sets of CLBlast parameters that are worth trying on a device. */
#ifndef CLA_GEMM_SETTINGS_H
#define CLA_GEMM_SETTINGS_H

#include "runtime/context.h"

/* A setting's values: the parameters of CLBlast's Xgemm, by its names, and then one of ours. */
/* clang-format off */
#define CLA_EACH_XGEMM_PARAMETER(X)                                                                \
    X(GEMMK) X(KREG) X(KWG) X(KWI) X(MDIMA) X(MDIMC) X(MWG) X(NDIMB) X(NDIMC) X(NWG)               \
    X(SA) X(SB) X(STRM) X(STRN) X(VWM) X(VWN)
/* clang-format on */
#define CLA_AS_GEMM_INDEX(name) CLA_GEMM_##name,

enum {
    CLA_EACH_XGEMM_PARAMETER(CLA_AS_GEMM_INDEX)
    CLA_GEMM_SLICE /* On a CPU, the terms that are summed at a time, to stay in the L2 cache. */
};

/* Setting `index`, from 0, or false past the last. The first is the default. One with no values
 * leaves CLBlast its own. */
bool cla_gemm_setting(const cla_device *device, int index, cla_setting *setting);

/* What any device can run. An override cannot be undone, so this replaces one that fails. */
extern const cla_setting cla_gemm_plain_setting;

#endif
