/*
 * Records a command. The caller's thread orders, unwinds and writes; another drains the rings.
 *
 *	wm_recorder_create, wm_recorder_start, wm_recorder_run, wm_recorder_finish, wm_recorder_free
 */
#pragma once

#include "record/command.h"
#include "record/scribe.h"

struct wm_recorder;

struct wm_record_summary {
	struct wm_record_counts counts;
	uint64_t signposts;
	struct wm_cpu_time cpu_time; /* zeros if the command has not ended */
	const char *event;           /* the first; lasts as long as the recorder */
	bool kernel_hidden;          /* from this user */
	bool rings_limited;
	uint64_t file_size;
};

/*
 * Forks the command, which keeps the signal handling and limits that the caller has now, and has
 * not begun. options must outlive the recorder.
 */
int wm_recorder_create(const struct wm_record_options *options, struct wm_recorder **recorder,
		       struct wm_error *err);
/* A command that has begun runs on. */
void wm_recorder_free(struct wm_recorder *recorder);

/* Opens the events and the file, and lets the command begin. A failure spares the last recording.
 */
int wm_recorder_start(struct wm_recorder *recorder, struct wm_error *err);
/* Records until the command ends, the time is up, a stop is asked for, or writing fails. */
int wm_recorder_run(struct wm_recorder *recorder, struct wm_error *err);
/* Safe in a signal handler. */
void wm_recorder_ask_to_stop(struct wm_recorder *recorder);
/* Completes the file. A runtime may name its code only as it exits, so let the command end first.
 */
int wm_recorder_finish(struct wm_recorder *recorder, struct wm_record_summary *summary,
		       struct wm_error *err);

struct wm_command *wm_recorder_command(struct wm_recorder *recorder);
