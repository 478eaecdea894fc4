/* The fields of script's lines, and the user's choice of them. */
#pragma once

#include "profile/profile.h"

/* What a sample's line can hold, in the order that it does. */
enum wm_field {
	WM_FIELD_COMM,
	WM_FIELD_PID,
	WM_FIELD_TID,
	WM_FIELD_CPU,
	WM_FIELD_MISC,
	WM_FIELD_TOD,
	WM_FIELD_TIME,
	WM_FIELD_PERIOD,
	WM_FIELD_EVENT,
	WM_FIELD_TRACE,
	WM_FIELD_ADDR,
	WM_FIELD_DATA_SRC,
	WM_FIELD_WEIGHT,
	WM_FIELD_INS_LAT,
	WM_FIELD_RETIRE_LAT,
	WM_FIELD_IP,
	WM_FIELD_SYM,
	WM_FIELD_SYMOFF,
	WM_FIELD_DSO,
	WM_FIELD_SRCLINE,
	WM_FIELD_IREGS,
	WM_FIELD_UREGS,
	WM_FIELD_BRSTACK,
	WM_FIELD_BRSTACKSYM,
	WM_FIELD_BRSTACKOFF,
	WM_FIELD_PHYS_ADDR,
	WM_FIELD_DATA_PAGE_SIZE,
	WM_FIELD_CODE_PAGE_SIZE,
	WM_FIELD_CGROUP,
	WM_FIELD_TRANSACTION,
	WM_FIELD_ID,
	WM_FIELD_READ,
	WM_FIELD_RAW,
	WM_FIELD_AUX,
	WM_FIELD_COUNT,
};

#define WM_FIELD(name) WM_BIT(WM_FIELD_##name)

/* Changes to the fields that an event has by default. Zero-initialised is none. */
struct wm_field_choice {
	uint64_t added;
	uint64_t removed;
};

/* "comm,time" for just these; "+pid,-period" for changes. */
int wm_fields_parse(const char *text, struct wm_field_choice *choice, struct wm_error *err);

const char *wm_field_name(enum wm_field field);

/* The chosen fields, of those that this event's samples have. */
uint64_t wm_fields_of(struct wm_field_choice choice, const struct wm_attr *attr);

/* Which records are shown beside the samples and signposts. */
struct wm_shown_records {
	bool all;
	bool tasks;
	bool mappings;
	bool switches; /* with waymark's notes on waits */
	bool losses;
};

struct wm_script_options {
	struct wm_field_choice fields;
	struct wm_shown_records show;
	uint64_t max_stack;    /* the innermost addresses of a stack that are shown; 0 for all */
	wm_u32_vec cpus;       /* if any, only samples that were taken there */
	wm_word_vec functions; /* likewise */
	bool header;           /* comments on the recording come first */
	bool nanoseconds;
	bool since_first; /* times count from the first line */
	bool since_previous;
	bool hide_stacks;
};
