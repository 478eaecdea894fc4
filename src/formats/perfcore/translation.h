/* The parts of reading a perfcore, which becomes a recording. */
#pragma once

#include "formats/perfcore/parser.h"
#include "formats/perfcore/perfcore.h"
#include "formats/perfdata_builder.h"

struct wm_perfcore_translation {
	struct wm_perfcore_parser parser;
	struct wm_perfdata_builder builder;
	const struct wm_perfcore_event *event; /* that is being translated */
	struct wm_sample stamp;                /* its thread and time */

	WM_TABLE(struct wm_perfcore_program {
		int32_t key; /* pid */
		uint64_t instance;
		const char *name;
	}) programs;
	WM_TABLE(struct wm_perfcore_named {
		int32_t key; /* tid */
		uint64_t instance;
	}) threads;
	WM_TABLE(struct wm_perfcore_object {
		struct wm_perfcore_object_key {
			uint64_t instance;
			const char *path;
		} key;
		uint64_t base; /* of its lowest region */
		uint64_t text;
		uint64_t text_size;
	}) objects;
	uint64_t instances;
	uint64_t kernel_start; /* of a 32-bit kernel, if the file tells; else 0 */

	bool from_serenity;
	bool has_unverified_files;
	bool failed; /* for lack of memory */
};

/* Other users than root are shown one stand-in for all of the kernel's addresses. */
static inline bool wm_perfcore_in_kernel(const struct wm_perfcore_translation *translation,
					 uint64_t address)
{
	return address >= (translation->kernel_start ?: WM_BIT(53)) || address == 0xdeadc0de;
}

/* False unless the event is one of those about processes, threads and mappings. */
bool wm_perfcore_translate_task(struct wm_perfcore_translation *translation);
/* Gives the event's thread a name, if it has none or the event has a new one. */
void wm_perfcore_name_thread(struct wm_perfcore_translation *translation);
