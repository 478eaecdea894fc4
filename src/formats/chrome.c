/*
 * Chrome's trace events, for Perfetto. Spans and waits are slices, and
 * samples are the Profile and ProfileChunk events with which V8 tells of its own.
 */
#include <stdio.h>

#include "formats/export.h"
#include "formats/subtree.h"
#include "formats/timeline_events.h"

#define PROFILER_CATEGORY "disabled-by-default-v8.cpu_profiler"

/* The ids of a profile's nodes. */
enum { ROOT_NODE = 1, IDLE_NODE, FIRST_FRAME_NODE };

struct step {
	uint64_t microsecond;
	uint32_t node;
};

typedef WM_VEC(struct step) step_vec;

struct exporter {
	struct wm_thread_samples thread_samples;
	struct wm_timeline_events timeline_events;
	struct wm_json json;
	uint64_t last_id;

	/* Of the thread that is being written */
	const struct wm_thread_log *thread_log;
	struct wm_subtree subtree;
	step_vec samples, pauses;
	wm_u64_vec open_ends; /* of its slices, the innermost last */
};

static void exporter_free(struct exporter *exporter)
{
	wm_timeline_events_free(&exporter->timeline_events);
	wm_thread_samples_free(&exporter->thread_samples);
	wm_subtree_free(&exporter->subtree);
	wm_vec_free(&exporter->samples);
	wm_vec_free(&exporter->pauses);
	wm_vec_free(&exporter->open_ends);
}

/* Readers keep times as doubles, which cannot hold the nanoseconds of months since boot. */
static uint64_t since_start(const struct exporter *exporter, uint64_t time)
{
	uint64_t begin = exporter->thread_samples.timeline.begin;

	return time - WM_MIN(time, begin);
}

static void begin_event(struct exporter *exporter, const char *phase, const char *category,
			const char *name, uint64_t time)
{
	struct wm_json *json = &exporter->json;

	wm_json_begin_object(json, NULL);
	wm_json_string(json, "ph", phase);
	wm_json_string(json, "cat", category);
	wm_json_string(json, "name", name);
	wm_json_i64(json, "pid", exporter->thread_log->pid);
	wm_json_i64(json, "tid", exporter->thread_log->tid);
	wm_json_scaled(json, "ts", since_start(exporter, time), 3);
}

static void write_id(struct exporter *exporter)
{
	char id[24];

	snprintf(id, sizeof(id), "0x%llx", (unsigned long long)exporter->last_id);
	wm_json_string(&exporter->json, "id", id);
}

static void write_name(struct exporter *exporter, const char *of_what)
{
	begin_event(exporter, "M", "__metadata", of_what, 0);
	wm_json_begin_object(&exporter->json, "args");
	wm_json_string(&exporter->json, "name", exporter->thread_log->name);
	wm_json_end_object(&exporter->json);
	wm_json_end_object(&exporter->json);
}

/* Ends the event too. */
static void write_args(struct exporter *exporter, const struct wm_timeline_event *timeline_event)
{
	wm_json_begin_object(&exporter->json, "args");
	if (timeline_event)
		wm_timeline_event_write_fields(&exporter->thread_samples, timeline_event,
					       &exporter->json);
	wm_json_end_object(&exporter->json);
	wm_json_end_object(&exporter->json);
}

/* A thread's slices must nest. One that would not gets a track of its own. */
static bool write_interval(struct exporter *exporter,
			   const struct wm_timeline_event *timeline_event)
{
	const char *category = timeline_event->kind == WM_TIMELINE_EVENT_SPAN ? "span" : "wait";
	wm_u64_vec *open = &exporter->open_ends;
	bool leaves_thread = timeline_event->kind == WM_TIMELINE_EVENT_SPAN &&
			     timeline_event->span->began_on != timeline_event->span->ended_on;

	while (open->count && *wm_vec_last(open) <= timeline_event->begin)
		open->count--;
	if (!leaves_thread && (!open->count || timeline_event->end <= *wm_vec_last(open))) {
		begin_event(exporter, "X", category, timeline_event->name, timeline_event->begin);
		wm_json_scaled(&exporter->json, "dur", timeline_event->end - timeline_event->begin,
			       3);
		write_args(exporter, timeline_event);
		return wm_vec_push(open, timeline_event->end);
	}
	exporter->last_id++;
	begin_event(exporter, "b", category, timeline_event->name, timeline_event->begin);
	write_id(exporter);
	write_args(exporter, timeline_event);
	begin_event(exporter, "e", category, timeline_event->name, timeline_event->end);
	write_id(exporter);
	write_args(exporter, NULL);
	return true;
}

static bool write_timeline_event(struct exporter *exporter,
				 const struct wm_timeline_event *timeline_event)
{
	if (timeline_event->kind == WM_TIMELINE_EVENT_MARK) {
		begin_event(exporter, "I", "mark", timeline_event->name, timeline_event->begin);
		wm_json_string(&exporter->json, "s", "t");
	} else if (timeline_event->kind == WM_TIMELINE_EVENT_COUNTER) {
		begin_event(exporter, "C", "counter", timeline_event->name, timeline_event->begin);
	} else {
		return write_interval(exporter, timeline_event);
	}
	write_args(exporter, timeline_event);
	return true;
}

/* DevTools lets a sample last until the next, so time without samples must be said to be idle. */
static bool plan_steps(struct exporter *exporter)
{
	const struct wm_thread_log *thread_log = exporter->thread_log;

	wm_subtree_free(&exporter->subtree);
	exporter->samples.count = exporter->pauses.count = 0;
	wm_vec_each(point, &thread_log->points) {
		uint32_t id = wm_subtree_add(&exporter->subtree, &exporter->thread_samples.tree,
					     point->node);
		uint64_t duration =
			WM_MAX(wm_point_cpu_time(&exporter->thread_samples, point), WM_US);
		uint64_t time = since_start(exporter, point->time);
		struct step step = { time / WM_US, FIRST_FRAME_NODE + id };
		struct step idle = { (time + duration) / WM_US, IDLE_NODE };
		bool pauses = point == wm_vec_last(&thread_log->points) ||
			      point[1].time - point->time > duration + duration / 8;

		if (!wm_vec_push(&exporter->samples, step) ||
		    (pauses && !wm_vec_push(&exporter->pauses, idle)))
			return false;
	}
	return !exporter->subtree.failed;
}

static void write_node(struct wm_json *json, uint32_t id, uint32_t parent, const char *function,
		       const char *dso)
{
	wm_json_begin_object(json, NULL);
	wm_json_u64(json, "id", id);
	if (parent)
		wm_json_u64(json, "parent", parent);
	wm_json_begin_object(json, "callFrame");
	wm_json_string(json, "functionName", function);
	wm_json_string(json, "url", dso ?: "");
	wm_json_u64(json, "scriptId", 0);
	wm_json_end_object(json);
	wm_json_end_object(json);
}

static void write_nodes(struct exporter *exporter)
{
	struct wm_json *json = &exporter->json;

	wm_json_begin_array(json, "nodes");
	write_node(json, ROOT_NODE, 0, "(root)", NULL);
	write_node(json, IDLE_NODE, ROOT_NODE, "(idle)", NULL);
	wm_vec_each(node, &exporter->subtree.nodes) {
		const struct wm_label_key *label =
			wm_node_label(&exporter->thread_samples.tree, node->key);

		write_node(json, FIRST_FRAME_NODE + wm_table_id(&exporter->subtree.nodes, node),
			   node->caller == WM_NONE ? ROOT_NODE : FIRST_FRAME_NODE + node->caller,
			   label->function, label->dso);
	}
	wm_json_end_array(json);
}

static void begin_profile_event(struct exporter *exporter, const char *phase, const char *name,
				uint64_t microsecond)
{
	begin_event(exporter, phase, PROFILER_CATEGORY, name,
		    exporter->thread_samples.timeline.begin + microsecond * WM_US);
	write_id(exporter);
	wm_json_begin_object(&exporter->json, "args");
	wm_json_begin_object(&exporter->json, "data");
}

static void end_profile_event(struct wm_json *json)
{
	for (int depth = 0; depth < 3; depth++)
		wm_json_end_object(json);
}

/* Its times go on from last, which may mean going back. */
static void write_chunk(struct exporter *exporter, const char *phase, const step_vec *steps,
			uint64_t last)
{
	struct wm_json *json = &exporter->json;

	begin_profile_event(exporter, phase, "ProfileChunk", wm_vec_last(steps)->microsecond);
	wm_json_begin_object(json, "cpuProfile");
	if (steps == &exporter->samples)
		write_nodes(exporter);
	wm_json_begin_array(json, "samples");
	wm_vec_each(step, steps)
		wm_json_u64(json, NULL, step->node);
	wm_json_end_array(json);
	wm_json_end_object(json);
	wm_json_begin_array(json, "timeDeltas");
	wm_vec_each(step, steps) {
		wm_json_i64(json, NULL, (int64_t)(step->microsecond - last));
		last = step->microsecond;
	}
	wm_json_end_array(json);
	end_profile_event(json);
}

/*
 * Perfetto counts samples, so it must not see the idle ones. It knows a chunk by its phase, whereas
 * DevTools goes by the name and sorts what it finds.
 */
static void write_profile(struct exporter *exporter)
{
	uint64_t first = exporter->samples.items[0].microsecond;

	exporter->last_id++;
	begin_profile_event(exporter, "P", "Profile", first);
	wm_json_u64(&exporter->json, "startTime", first);
	end_profile_event(&exporter->json);
	write_chunk(exporter, "P", &exporter->samples, first);
	write_chunk(exporter, "M", &exporter->pauses, wm_vec_last(&exporter->samples)->microsecond);
}

static int write_thread(struct exporter *exporter, const struct wm_thread_log *thread_log,
			const wm_timeline_event_vec *timeline_events)
{
	if (!thread_log->points.count && !timeline_events->count)
		return 0;
	exporter->thread_log = thread_log;
	exporter->open_ends.count = 0;
	if (thread_log->tid == thread_log->pid)
		write_name(exporter, "process_name");
	write_name(exporter, "thread_name");
	wm_vec_each(timeline_event, timeline_events)
		if (!write_timeline_event(exporter, timeline_event))
			return -ENOMEM;
	if (!plan_steps(exporter))
		return -ENOMEM;
	if (exporter->samples.count)
		write_profile(exporter);
	return 0;
}

int wm_export_chrome(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(exporter_free) struct exporter exporter = { .json = { out } };
	struct wm_thread_samples *thread_samples = &exporter.thread_samples;

	wm_profile_want_signposts(profile, WM_SIGNPOSTS_OF_OPS);

	int rc = wm_thread_samples_read(profile, WM_BY(DSO) | WM_BY(SYMBOL), thread_samples, err)
			 ?: wm_timeline_events_gather(thread_samples, &exporter.timeline_events);

	if (rc < 0)
		return rc;

	const struct wm_event *event = wm_thread_samples_keep_main_event(thread_samples);

	if (event && wm_table_id(&wm_profile_header(profile)->events, event) !=
			     thread_samples->timeline.cpu_event)
		wm_warn(wm_profile_warnings(profile),
			"samples of %s are not time, so each is drawn as a microsecond, whatever "
			"its weight",
			event->name);
	wm_json_begin_object(&exporter.json, NULL);
	wm_json_begin_array(&exporter.json, "traceEvents");
	for (size_t i = 0; rc == 0 && i < thread_samples->thread_logs.count; i++)
		rc = write_thread(&exporter, &thread_samples->thread_logs.items[i],
				  &exporter.timeline_events.by_thread_log.items[i]);
	wm_json_end_array(&exporter.json);
	wm_json_end_object(&exporter.json);
	return rc;
}
