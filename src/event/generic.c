#include "event/generic.h"

#include <stdio.h>
#include <strings.h>

static const struct plain_event {
	const char *name;
	uint32_t type;
	uint32_t config;
	const char *alias;
} plain_events[] = {
	{ "cycles", WM_TYPE_HARDWARE, WM_HW_CYCLES, "cpu-cycles" },
	{ "instructions", WM_TYPE_HARDWARE, WM_HW_INSTRUCTIONS },
	{ "cache-references", WM_TYPE_HARDWARE, WM_HW_CACHE_REFERENCES },
	{ "cache-misses", WM_TYPE_HARDWARE, WM_HW_CACHE_MISSES },
	{ "branches", WM_TYPE_HARDWARE, WM_HW_BRANCHES, "branch-instructions" },
	{ "branch-misses", WM_TYPE_HARDWARE, WM_HW_BRANCH_MISSES },
	{ "bus-cycles", WM_TYPE_HARDWARE, WM_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", WM_TYPE_HARDWARE, WM_HW_STALLED_FRONTEND,
	  "idle-cycles-frontend" },
	{ "stalled-cycles-backend", WM_TYPE_HARDWARE, WM_HW_STALLED_BACKEND,
	  "idle-cycles-backend" },
	{ "ref-cycles", WM_TYPE_HARDWARE, WM_HW_REF_CYCLES },
	{ "cpu-clock", WM_TYPE_SOFTWARE, WM_SW_CPU_CLOCK },
	{ "task-clock", WM_TYPE_SOFTWARE, WM_SW_TASK_CLOCK },
	{ "page-faults", WM_TYPE_SOFTWARE, WM_SW_PAGE_FAULTS, "faults" },
	{ "context-switches", WM_TYPE_SOFTWARE, WM_SW_CONTEXT_SWITCHES, "cs" },
	{ "cpu-migrations", WM_TYPE_SOFTWARE, WM_SW_CPU_MIGRATIONS, "migrations" },
	{ "minor-faults", WM_TYPE_SOFTWARE, WM_SW_MINOR_FAULTS },
	{ "major-faults", WM_TYPE_SOFTWARE, WM_SW_MAJOR_FAULTS },
	{ "alignment-faults", WM_TYPE_SOFTWARE, WM_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", WM_TYPE_SOFTWARE, WM_SW_EMULATION_FAULTS },
	{ "dummy", WM_TYPE_SOFTWARE, WM_SW_DUMMY },
	{ "bpf-output", WM_TYPE_SOFTWARE, WM_SW_BPF_OUTPUT },
	{ "cgroup-switches", WM_TYPE_SOFTWARE, WM_SW_CGROUP_SWITCHES },
};

/* A cache event's config has a byte each for the cache, the operation and the result. */
enum { SPELLINGS = 5, LOAD = 1, STORE = 2, PREFETCH = 4, ALL = LOAD | STORE | PREFETCH };

struct word {
	const char *spellings[SPELLINGS];
	unsigned operations; /* that make sense for a cache */
};

static const struct word caches[] = {
	{ { "L1-dcache", "l1-data", "l1-d", "l1d" }, ALL },
	{ { "L1-icache", "l1-instruction", "l1-i", "l1i" }, LOAD | PREFETCH },
	{ { "LLC", "L2" }, ALL },
	{ { "dTLB", "d-tlb", "data-tlb" }, ALL },
	{ { "iTLB", "i-tlb", "instruction-tlb" }, LOAD },
	{ { "branch", "bpu", "btb", "bpc" }, LOAD },
	{ { "node" }, ALL },
};
static const struct word operations[] = {
	{ { "load", "loads", "read" } },
	{ { "store", "stores", "write" } },
	{ { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
};
static const struct word results[] = {
	{ { "refs", "reference", "ops", "access" } },
	{ { "misses", "miss" } },
};

static bool cache_event_at(size_t index, struct wm_generic_event *event)
{
	for (uint64_t cache = 0; cache < WM_COUNT(caches); cache++) {
		for (uint64_t operation = 0; operation < WM_COUNT(operations); operation++) {
			if (!(caches[cache].operations & WM_BIT(operation)))
				continue;
			if (index >= WM_COUNT(results)) {
				index -= WM_COUNT(results);
				continue;
			}
			event->type = WM_TYPE_HW_CACHE;
			event->config = cache | operation << 8 | (uint64_t)index << 16;
			snprintf(event->name, sizeof(event->name), "%s-%s%s",
				 caches[cache].spellings[0],
				 operations[operation].spellings[!index], index ? "-misses" : "");
			return true;
		}
	}
	return false;
}

bool wm_generic_event_at(size_t index, struct wm_generic_event *event)
{
	if (index >= WM_COUNT(plain_events))
		return cache_event_at(index - WM_COUNT(plain_events), event);
	*event = (struct wm_generic_event){ .type = plain_events[index].type,
					    .config = plain_events[index].config };
	snprintf(event->name, sizeof(event->name), "%s", plain_events[index].name);
	return true;
}

/* Moves past one of the words and the dash after it. Returns its index, or fallback. */
static int take_word(const char **text, const struct word *words, size_t count, int fallback)
{
	for (size_t i = 0; i < count; i++) {
		for (const char *const *spelling = words[i].spellings; *spelling; spelling++) {
			size_t length = strlen(*spelling);

			if (strncasecmp(*text, *spelling, length) != 0)
				continue;

			const char *rest = *text + length;

			if (!rest[0] || (rest[0] == '-' && rest[1])) {
				*text = rest + (rest[0] == '-');
				return (int)i;
			}
		}
	}
	return fallback;
}

static bool find_cache_event(const char *name, struct wm_attr *attr)
{
	int cache = take_word(&name, caches, WM_COUNT(caches), -1);
	int operation = take_word(&name, operations, WM_COUNT(operations), 0);
	int result = take_word(&name, results, WM_COUNT(results), 0);

	if (cache < 0 || *name || !(caches[cache].operations & WM_BIT(operation)))
		return false;
	attr->type = WM_TYPE_HW_CACHE;
	attr->config = (uint64_t)(cache | operation << 8 | result << 16);
	return true;
}

bool wm_generic_event_find(const char *name, struct wm_attr *attr)
{
	for (const struct plain_event *event = plain_events;
	     event < plain_events + WM_COUNT(plain_events); event++) {
		if (strcmp(event->name, name) == 0 ||
		    (event->alias && strcmp(event->alias, name) == 0)) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return find_cache_event(name, attr);
}
