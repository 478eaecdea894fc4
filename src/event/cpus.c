#include "event/cpus.h"

#include <errno.h>

#include "base/os/file.h"

static bool take_cpu(const char **text, uint32_t *cpu)
{
	const char *start = *text;

	for (*cpu = 0; **text >= '0' && **text <= '9' && *cpu < WM_MAX_CPUS; ++*text)
		*cpu = *cpu * 10 + (uint32_t)(**text - '0');
	return *text > start && *cpu < WM_MAX_CPUS;
}

static bool take_range(const char **text, uint32_t *first, uint32_t *last)
{
	if (!take_cpu(text, first))
		return false;
	*last = *first;
	return **text != '-' || (++*text, take_cpu(text, last));
}

bool wm_cpus_include(const char *text, uint32_t cpu)
{
	if (!*text)
		return true;
	for (uint32_t first, last; take_range(&text, &first, &last); text += *text == ',')
		if (cpu >= first && cpu <= last)
			return true;
	return false;
}

int wm_cpus_parse(const char *text, wm_u32_vec *cpus)
{
	for (;; text++) {
		uint32_t first, last;

		if (!take_range(&text, &first, &last))
			return -EINVAL;
		if (last < first || cpus->count + (last - first) >= WM_MAX_CPUS)
			return -EINVAL;
		for (uint32_t cpu = first; cpu <= last; cpu++)
			if (!wm_vec_push(cpus, cpu))
				return -ENOMEM;
		if (*text != ',')
			return !*text || *text == '\n' ? 0 : -EINVAL;
	}
}

int wm_cpus_online(wm_u32_vec *cpus)
{
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;

	/* A chroot may lack /sys. */
	if (wm_read_file("/sys/devices/system/cpu/online", WM_MIB(1), &list) < 0) {
		list.size = 0;
		wm_out_printf(&list, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	}
	return list.error ? list.error : wm_cpus_parse(wm_out_string(&list), cpus);
}
