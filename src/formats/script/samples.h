/* The samples in the text of perf script. Each distinct line of a stack is parsed once. */
#pragma once

#include "base/strings.h"
#include "formats/text/frame.h"
#include "perfdata/layout/header.h"

/* Each is worse than the next. Only samples of the best kind in a text count. */
enum wm_script_kind { WM_SCRIPT_BARE_STACK, WM_SCRIPT_UNTIMED, WM_SCRIPT_TIMED, WM_SCRIPT_KINDS };

struct wm_script_sample {
	uint64_t time;
	uint64_t period;
	size_t line;
	size_t first_call;
	uint32_t depth;
	uint32_t event;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	const uint8_t *comm;
	uint16_t comm_size;
	uint16_t comm_and_ids_size;
	uint8_t kind;
	bool has_ids;
};

struct wm_script_frame {
	struct wm_printed_frame printed;
	bool is_heading; /* of a text that is indented as a whole */
	bool in_kernel;  /* going by its object */
};

struct wm_script_source {
	struct wm_bytes file; /* empty if it is not known */
	uint32_t line;
	bool inlined;
};

/* Zero-initialised is empty. It borrows from the text. */
struct wm_script_samples {
	WM_VEC(struct wm_script_sample) all;
	WM_VEC(struct wm_script_call {
		uint32_t frame;
		uint32_t source; /* or WM_NONE */
	}) calls;                /* each sample's innermost first */
	WM_VEC(struct wm_script_frame) frames;
	WM_VEC(struct wm_script_source) sources;
	WM_TABLE(struct wm_script_event {
		struct wm_script_event_key {
			uint32_t name; /* in event_names */
			uint16_t has_period;
			uint16_t has_cpu;
		} key;
	}) events;
	struct wm_strings event_names;
	struct wm_strings frame_texts; /* their ids are those of the frames */
	struct wm_strings source_texts;

	size_t counts[WM_SCRIPT_KINDS];
	size_t known_lines; /* that are neither blank, comments nor skipped */
	size_t skipped;
	size_t first_skipped;
};

void wm_script_samples_free(struct wm_script_samples *samples);

/* header, which may be NULL, gets what the comments say of the machine and the command. */
int wm_script_samples_parse(struct wm_script_samples *samples, struct wm_bytes text,
			    struct wm_header *header);
void wm_script_samples_skip(struct wm_script_samples *samples, size_t line);
