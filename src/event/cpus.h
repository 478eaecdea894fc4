/* Lists of CPUs, as the kernel writes them: "0-3,8". */
#pragma once

#include "base/vec.h"

enum { WM_MAX_CPUS = 65536 };

/* Appends the CPUs in the order given. -EINVAL if the text is no such list. */
int wm_cpus_parse(const char *text, wm_u32_vec *cpus);
int wm_cpus_online(wm_u32_vec *cpus);
/* Whether a list has the CPU. An empty text stands for all. */
bool wm_cpus_include(const char *text, uint32_t cpu);
