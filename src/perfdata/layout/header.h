/* All that a recording says about itself: its events, and the machine and command behind it. */
#pragma once

#include "abi/codec.h"
#include "base/arch.h"
#include "base/arena.h"
#include "base/table.h"
#include "perfdata/layout/file_note.h"
#include "perfdata/layout/format.h"
#include "perfdata/layout/simpleperf.h"
#include "perfdata/layout/tracing.h"

enum { WM_MAX_EVENTS = 65536 };

struct wm_event {
	struct wm_attr attr;
	struct wm_layout layout;
	const char *name;
	bool named;     /* by the recording; else name is made from the attr */
	wm_u64_vec ids; /* one for each descriptor that was opened */
};

struct wm_event_group {
	const char *name;
	uint32_t leader;
	uint32_t size;
};

/* cpus is a list such as "0-3,8". */
struct wm_cpu_set {
	const char *name;
	const char *cpus;
};

struct wm_numa_node {
	uint32_t id;
	uint64_t memory_kib;
	const char *cpus;
};

/* Zero-initialised is empty. What a recording does not say is NULL or 0. */
struct wm_header {
	WM_VEC(struct wm_event) events;
	WM_TABLE(struct wm_event_id {
		uint64_t key;
		uint32_t event;
	}) event_ids;
	/* Names that a recording gives to a kind of event rather than to one of its events. */
	WM_TABLE(struct wm_kind_name {
		struct wm_event_kind {
			uint64_t type;
			uint64_t config;
		} key;
		const char *name;
	}) kind_names;
	WM_VEC(struct wm_event_group) groups;
	WM_VEC(struct wm_file_note) build_ids;

	const char *hostname;
	const char *kernel_release;
	const char *tool_version;
	const char *arch;
	const char *cpu_name;
	const char *cpu_id;
	uint32_t cpus_available;
	uint32_t cpus_online;
	uint32_t max_branches; /* that a CPU's branch record holds; the least, if CPUs differ */
	uint64_t memory_kib;
	WM_VEC(struct wm_cpu_set) core_kinds; /* of a hybrid CPU */
	WM_VEC(struct wm_numa_node) numa_nodes;
	WM_VEC(const char *) command_line;
	uint64_t start_time; /* see extent.h; both are 0 if it does not say */
	uint64_t end_time;
	/* One instant on both the wall clock and the samples' clock. */
	struct wm_clock_pair {
		uint32_t clock_id;
		uint64_t wall_time;
		uint64_t sample_time;
	} clock;
	uint32_t compression_level;
	struct wm_tracing tracing;
	struct wm_stored_symbols stored_symbols;
	wm_byte_vec split_record; /* the parts so far of a long record of simpleperf's */

	/* Each feature as it was read, in the writer's byte order. data is NULL if it is absent. */
	struct wm_bytes features[WM_FEATURE_BITS];
	bool swapped;
	struct wm_arena arena;
};

void wm_header_free(struct wm_header *header);

/* Returns the event's index. name is copied; NULL gives it one from its attr. */
int wm_header_add_event(struct wm_header *header, const struct wm_attr *attr, const char *name);
int wm_header_add_id(struct wm_header *header, uint32_t event, uint64_t id);
/* name is copied. It takes effect with wm_header_name_events, on events without one. */
int wm_header_name_kind(struct wm_header *header, struct wm_event_kind kind, const char *name,
			size_t length);
void wm_header_name_events(struct wm_header *header);
/* WM_NONE if no event has the id. */
uint32_t wm_header_event_with_id(const struct wm_header *header, uint64_t id);

/* The event that wrote a kernel record; WM_NONE for a sample whose id is unknown. */
WM_INLINE uint32_t wm_header_event_of(const struct wm_header *header, const uint8_t *record,
				      bool swapped)
{
	if (wm_likely(header->events.count <= 1))
		return header->events.count ? 0 : WM_NONE;

	uint64_t id = wm_record_peek(record, header->events.items[0].layout.id);
	uint32_t event = wm_header_event_with_id(header, swapped ? __builtin_bswap64(id) : id);
	bool matters =
		id && header->event_ids.count && wm_header_at(record).type == WM_RECORD_SAMPLE;

	return event != WM_NONE || matters ? event : 0;
}

/* Widens start_time and end_time for a record that is written. */
void wm_header_cover(struct wm_header *header, uint32_t event, const struct wm_record *record);

/* A recording that does not say is taken to be from a machine like this one. */
enum wm_arch wm_header_arch(const struct wm_header *header);

/* If one event of a group asks for branch counters, the samples of all have them. */
void wm_header_share_branch_counters(struct wm_header *header, const struct wm_event_group *group);
