#include "record/host.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/strings.h"
#include "base/units.h"
#include "object/kallsyms.h"

/* Finding the true end would take all of kallsyms. Modules are mapped over whatever this
 * overstates. */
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
		header->clock = (struct wm_clock_pair){ CLOCK_MONOTONIC,
							wm_clock_ns(CLOCK_REALTIME), wm_now() };
	for (; argv && *argv; argv++)
		if (!wm_vec_push(&header->command_line, *argv))
			return -ENOMEM;
	return header->hostname && header->kernel_release && header->arch ? 0 : -ENOMEM;
}

/* A line of /proc/modules: name, size, users, dependants, state, address. */
static int describe_module(const char *line, struct wm_record_taker taker)
{
	const char *size = strchr(line, ' '), *address = strstr(line, " 0x");
	uint64_t start = address ? strtoull(address, NULL, 16) : 0;
	char name[80];

	if (!size || !start)
		return 0;
	snprintf(name, sizeof(name), "[%.*s]", (int)(size - line), line);
	return wm_make_up_kernel_mapping(taker, name, start, strtoull(size, NULL, 10), 0);
}

int wm_host_kernel_mappings(struct wm_record_taker taker)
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

	int rc = wm_make_up_kernel_mapping(taker, name, text, KERNEL_TEXT_BOUND, text);

	if (wm_read_file("/proc/modules", WM_MIB(16), &modules) < 0 || !modules.size)
		return rc;
	for (char *rest = (char *)wm_out_string(&modules), *line;
	     rc == 0 && (line = strsep(&rest, "\n"));)
		rc = describe_module(line, taker);
	return rc;
}
