/* The parts of the perfcore export. */
#pragma once

#include "base/text/json.h"
#include "formats/export.h"
#include "formats/perfcore/perfcore.h"

/* A thread that an event is of. */
struct wm_perfcore_task {
	int32_t pid;
	int32_t tid;
	const char *comm; /* interned in the machine */
};

/* What the reader knows of a process. */
enum wm_perfcore_state {
	WM_PERFCORE_UNTOLD,
	WM_PERFCORE_TOLD,
	WM_PERFCORE_EXECS, /* it knows the last program, and the next has no name yet */
	WM_PERFCORE_GONE,
};

struct wm_perfcore_writer {
	struct wm_profile *profile;
	struct wm_json json;
	struct wm_strings strings;
	struct wm_out scratch;
	enum wm_perfcore_types types;
	uint64_t time; /* of the next event; it never goes back */

	WM_TABLE(struct wm_perfcore_process {
		int32_t key; /* pid */
		enum wm_perfcore_state state;
		const char *executable; /* NULL until it has mapped a file */
		uint64_t instance;      /* tells apart the programs that have had the pid */
	}) processes;
	WM_TABLE(struct wm_perfcore_thread {
		int32_t key; /* tid */
		uint64_t instance;
		const char *comm; /* that the reader knows it by */
	}) threads;
	WM_TABLE(struct wm_perfcore_exit {
		int32_t key;   /* pid */
		uint64_t time; /* of its last event */
	}) exits;              /* that the reader has not been told of */
	uint64_t instances;
	bool kernel_told;

	uint64_t lost; /* since the last sample */
	uint64_t too_deep;
	WM_VEC(const char *) warned_of; /* types */
	bool failed;                    /* for lack of memory */
};

/* Opens an event's object, after whatever events its process and thread need first. */
void wm_perfcore_begin(struct wm_perfcore_writer *writer, const char *type,
		       struct wm_perfcore_task task);
/* Adds a member whose value is the id of a string. */
void wm_perfcore_put_string(struct wm_perfcore_writer *writer, const char *key, const char *text);
/* Closes it. stack is innermost first. */
void wm_perfcore_end(struct wm_perfcore_writer *writer, uint64_t lost, struct wm_words stack);

/* Writes what a record that is no sample means for processes, threads and mappings. */
void wm_perfcore_follow(struct wm_perfcore_writer *writer, const struct wm_item *item);

/* Tells of the exits of processes that have had no event since this time. */
void wm_perfcore_tell_of_exits(struct wm_perfcore_writer *writer, uint64_t since);

enum wm_perfcore_fate { WM_PERFCORE_BEGUN, WM_PERFCORE_DONE, WM_PERFCORE_NO_SUCH_TYPE };

/* Begins the event for a sample, if its kind has a type of its own. */
enum wm_perfcore_fate wm_perfcore_begin_occurrence(struct wm_perfcore_writer *writer,
						   const struct wm_item *item,
						   struct wm_perfcore_task task);
/* A system call on a file has a second event. False for other samples. */
bool wm_perfcore_begin_file_use(struct wm_perfcore_writer *writer, const struct wm_item *item,
				struct wm_perfcore_task task);
/* These two are for types that today's Profiler stops at, so they may be left out. */
enum wm_perfcore_fate wm_perfcore_begin_unloadable(struct wm_perfcore_writer *writer,
						   const char *type, struct wm_perfcore_task task);
enum wm_perfcore_fate wm_perfcore_begin_switch(struct wm_perfcore_writer *writer,
					       struct wm_perfcore_task task, int32_t next_pid,
					       int32_t next_tid);
