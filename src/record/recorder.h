/*
 * Records a command, or tasks that run already. The caller's thread orders, unwinds and writes;
 * others drain the rings.
 *
 *	wm_recorder_create, wm_recorder_start, wm_recorder_run, wm_recorder_finish, wm_recorder_free
 */
#pragma once

#include "record/convert/converter.h"
#include "record/signposts/collector.h"
#include "record/target/command.h"

struct wm_recorder;

struct wm_record_summary {
	struct wm_record_counts counts;
	uint64_t ops;
	uint64_t ops_without_stacks;
	struct wm_heap_totals heap;
	uint64_t heap_probe_time; /* that probes on the allocator cost the target, roughly */
	uint64_t signposts;
	uint64_t trace_size;         /* bytes of a hardware trace */
	struct wm_cpu_time cpu_time; /* zeros if it is not known */
	const char *event;           /* the first; lasts as long as the recorder */
	uint64_t frequency, period;  /* of that event; one of them is 0 */
	bool kernel_hidden;          /* from this user */
	bool sees_short_tasks;       /* the clock was on the CPUs */
	bool rings_limited;
	uint64_t size;           /* in bytes, of the one file or of what went down the pipe */
	uint64_t numbered_files; /* if there is neither */
	uint64_t last_number;
	const char
		*path; /* of the one file, or before the numbers; lasts as long as the recorder */
};

/*
 * Forks the command, if there is one. It keeps the signal handling and limits that the caller has
 * now, and has not begun. options must outlive the recorder.
 */
int wm_recorder_create(const struct wm_record_options *options, struct wm_recorder **created,
		       struct wm_error *err);
/* A command that has begun runs on. */
void wm_recorder_free(struct wm_recorder *recorder);

/*
 * Opens the events and the file, and lets the command begin. A failure spares the last recording.
 */
int wm_recorder_start(struct wm_recorder *recorder, struct wm_error *err);
/*
 * Records until the target or the command ends, the time is up, a stop is asked for, or writing
 * fails.
 */
int wm_recorder_run(struct wm_recorder *recorder, struct wm_error *err);
/*
 * Completes the file. A runtime may name its code only as it exits, so let the command end first.
 */
int wm_recorder_finish(struct wm_recorder *recorder, struct wm_record_summary *summary,
		       struct wm_error *err);

/* Both are safe in a signal handler. The second asks for a snapshot, or for the next file. */
void wm_recorder_ask_to_stop(struct wm_recorder *recorder);
void wm_recorder_ask_for_file(struct wm_recorder *recorder);

/* Without a command, its pid is 0 and it has ended. */
struct wm_command *wm_recorder_command(struct wm_recorder *recorder);
