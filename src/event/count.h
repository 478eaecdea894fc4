/* An event's count: through read(), or by the counted thread itself from the event's first page. */
#pragma once

#include <waymark/counter.h>

#include "abi/attr.h"
#include "abi/mmap_page.h"

/* The read_format that fills a struct wm_count. */
#define WM_READ_COUNT (WM_READ_TIME_ENABLED | WM_READ_TIME_RUNNING)

/* -EBUSY if the event is pinned, and has been put off its counter. */
int wm_count_read(int fd, struct wm_count *count);

static inline void wm_count_add(struct wm_count *sum, const struct wm_count *part)
{
	sum->value += part->value;
	sum->enabled_ns += part->enabled_ns;
	sum->running_ns += part->running_ns;
}

/* The halves of a hybrid CPU's event are enabled together, and run in turns. */
static inline void wm_count_add_half(struct wm_count *sum, const struct wm_count *half)
{
	sum->value += half->value;
	sum->enabled_ns = WM_MAX(sum->enabled_ns, half->enabled_ns);
	sum->running_ns = WM_MIN(sum->running_ns + half->running_ns, sum->enabled_ns);
}

/* The instructions that the page's protocol needs. Tests have their own. */
struct wm_cpu_access {
	uint64_t (*counter)(uint32_t number);
	uint64_t (*clock)(void);
};

/* Both are NULL on architectures that we have none for. */
extern const struct wm_cpu_access wm_this_cpu;

/* False if the kernel must be asked. Only the counted thread may call it. */
bool wm_page_count(const volatile struct wm_mmap_page *page, const struct wm_cpu_access *cpu,
		   struct wm_count *count);
/* The time as samples without a clock of their own give it. False if that cannot be told. */
bool wm_page_time(const volatile struct wm_mmap_page *page, const struct wm_cpu_access *cpu,
		  uint64_t *time);
