#include "record/target/host.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "object/kernel/kallsyms.h"
#include "object/kernel/modules.h"

/*
 * Finding the true end would take all of kallsyms. Modules are mapped over whatever this
 * overstates.
 */
#define KERNEL_TEXT_BOUND WM_MIB(256)

static const char *copy(struct wm_header *header, const char *text)
{
	return wm_arena_copy(&header->arena, text, strlen(text));
}

/* Only the first CPU's lines are read: the rest are slow to produce on a large machine. */
static const char *cpu_name(struct wm_header *header)
{
	WM_AUTO_CLOSE int fd = wm_open_regular("/proc/cpuinfo", NULL);
	char text[1024] = {};

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return NULL;

	const char *line = strstr(text, "model name"), *name = line ? strstr(line, ": ") : NULL;

	return name ? wm_arena_copy(&header->arena, name + 2, strcspn(name + 2, "\n")) : NULL;
}

bool wm_host_kernel_is_before(long major, long minor)
{
	struct utsname host = {};
	char *rest;

	uname(&host);

	long its_major = strtol(host.release, &rest, 10);

	return its_major < major || (its_major == major && strtol(rest + 1, NULL, 10) < minor);
}

int wm_host_describe(struct wm_header *header, char *const *argv)
{
	struct utsname host;

	uname(&host);
	header->hostname = copy(header, host.nodename);
	header->kernel_release = copy(header, host.release);
	header->arch = copy(header, host.machine);
	header->tool_version = "waymark " WM_VERSION;
	header->cpu_name = cpu_name(header);
	header->cpus_available = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	header->cpus_online = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
	header->memory_kib = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 1024;
	if (header->events.items[0].attr.flags & WM_ATTR_USE_CLOCKID)
		header->clock =
			(struct wm_clock_pair){ CLOCK_MONOTONIC, wm_clock_ns(CLOCK_REALTIME),
						wm_record_time() };
	for (; argv && *argv; argv++)
		if (!wm_vec_push(&header->command_line, *argv))
			return -ENOMEM;
	return header->hostname && header->kernel_release && header->arch ? 0 : -ENOMEM;
}

static int by_start(const void *a, const void *b)
{
	return WM_COMPARE(((const struct wm_module *)a)->start,
			  ((const struct wm_module *)b)->start);
}

int wm_host_module_mappings(char *list, struct wm_record_sink sink)
{
	WM_AUTO_VEC wm_module_vec modules = {};
	int rc = wm_modules_parse(list, &modules);

	wm_vec_sort(&modules, by_start);
	for (size_t i = 0; i < modules.count && rc == 0; i++) {
		const struct wm_module *module = &modules.items[i];
		/* Since Linux 6.4 the size includes data that lies elsewhere. */
		uint64_t room =
			i + 1 < modules.count ? module[1].start - module->start : UINT64_MAX;
		char name[sizeof(module->name) + 2];

		snprintf(name, sizeof(name), "[%s]", module->name);
		rc = wm_synthesize_kernel_mapping(sink, name, module->start,
						  WM_MIN(module->size, room), 0);
	}
	return rc;
}

int wm_host_kernel_mappings(struct wm_record_sink sink)
{
	WM_AUTO_OUT struct wm_out modules = WM_OUT_MEMORY;
	const char *name = "[kernel.kallsyms]_text";
	uint64_t text = wm_kallsyms_peek("/proc/kallsyms", "_text");

	if (!text) {
		name = "[kernel.kallsyms]_stext";
		text = wm_kallsyms_peek("/proc/kallsyms", "_stext");
	}
	if (!text)
		return 0;

	int rc = wm_synthesize_kernel_mapping(sink, name, text, KERNEL_TEXT_BOUND, text);

	if (rc < 0 || wm_read_file(WM_MODULES_PATH, WM_MIB(16), &modules) < 0 || !modules.size)
		return rc;
	return wm_host_module_mappings((char *)wm_out_string(&modules), sink);
}
