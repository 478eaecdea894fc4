#include "formats/firefox/thread.h"

#include <stdio.h>

#include "formats/subtree.h"

enum { PHASE_INSTANT, PHASE_INTERVAL };
enum { RESOURCE_UNKNOWN_TYPE = 0, MILLISECOND_DIGITS = 6 };

struct thread {
	struct wm_firefox *firefox;
	struct wm_json *json;
	const struct wm_thread_log *thread_log;
	const wm_timeline_event_vec *markers;

	struct wm_subtree stacks;
	WM_TABLE(struct frame {
		uint32_t key; /* label */
		uint32_t function;
	}) frames;
	WM_TABLE(struct function {
		struct function_key {
			const char *dso;
			const char *name;
			const char *file;
		} key;
		uint32_t resource;
	}) functions;
	WM_TABLE(struct resource { const char *key; }) resources;
	struct wm_strings strings;
	bool failed;
};

static void thread_free(struct thread *thread)
{
	wm_subtree_free(&thread->stacks);
	wm_table_free(&thread->frames);
	wm_table_free(&thread->functions);
	wm_table_free(&thread->resources);
	wm_strings_free(&thread->strings);
}

const char *wm_firefox_marker_type(enum wm_timeline_event_kind kind)
{
	static const char *const types[] = { [WM_TIMELINE_EVENT_SPAN] = "Span",
					     [WM_TIMELINE_EVENT_WAIT] = "Wait",
					     [WM_TIMELINE_EVENT_MARK] = "Mark",
					     [WM_TIMELINE_EVENT_COUNTER] = "Counter" };

	return types[kind];
}

/* An array of one value for each item of a vector, which write gives. */
#define COLUMN(thread, key, item, vec, write)             \
	do {                                              \
		wm_json_begin_array((thread)->json, key); \
		wm_vec_each(item, vec)                    \
			(write);                          \
		wm_json_end_array((thread)->json);        \
	} while (0)

/* Zero-based, or WM_NONE for null. */
static void put_index(struct thread *thread, uint32_t index)
{
	if (index == WM_NONE)
		wm_json_string(thread->json, NULL, NULL);
	else
		wm_json_u64(thread->json, NULL, index);
}

static void put_repeated(struct thread *thread, const char *key, size_t count, uint32_t index)
{
	wm_json_begin_array(thread->json, key);
	for (size_t i = 0; i < count; i++)
		put_index(thread, index);
	wm_json_end_array(thread->json);
}

static void put_string(struct thread *thread, const char *text)
{
	uint32_t id = text ? wm_strings_id(&thread->strings, text, strlen(text)) : WM_NONE;

	thread->failed |= text && id == WM_NONE;
	put_index(thread, id);
}

static void put_time(struct thread *thread, const char *key, uint64_t time)
{
	wm_json_scaled(thread->json, key, time - thread->firefox->thread_samples.timeline.begin,
		       MILLISECOND_DIGITS);
}

static uint32_t stack_of(struct thread *thread, uint32_t node)
{
	return wm_subtree_add(&thread->stacks, &thread->firefox->thread_samples.tree, node);
}

static void end_table(struct thread *thread, size_t length)
{
	wm_json_u64(thread->json, "length", length);
	wm_json_end_object(thread->json);
}

static void write_samples(struct thread *thread)
{
	const __typeof__(thread->thread_log->points) *points = &thread->thread_log->points;
	double period = (double)thread->firefox->period;
	struct wm_json *json = thread->json;

	wm_json_begin_object(json, "samples");
	COLUMN(thread, "stack", point, points, put_index(thread, stack_of(thread, point->node)));
	COLUMN(thread, "time", point, points, put_time(thread, NULL, point->time));
	/* Without this, a thread is drawn as busy all the way from one sample to the next. */
	if (thread->firefox->weighs_cpu_time)
		COLUMN(thread, "threadCPUDelta", point, points,
		       wm_json_u64(json, NULL,
				   wm_point_cpu_time(&thread->firefox->thread_samples, point)));
	wm_json_string(json, "weightType", "samples");
	if (thread->firefox->uniform)
		wm_json_string(json, "weight", NULL);
	else
		COLUMN(thread, "weight", point, points,
		       wm_json_double(json, NULL, (double)point->weight.period / period));
	end_table(thread, points->count);
}

static void write_marker_data(struct thread *thread, const struct wm_timeline_event *marker)
{
	struct wm_json *json = thread->json;
	uint32_t stack = stack_of(thread, marker->node);

	wm_json_begin_object(json, NULL);
	wm_json_string(json, "type", wm_firefox_marker_type(marker->kind));
	wm_timeline_event_write_fields(&thread->firefox->thread_samples, marker, json);
	if (stack != WM_NONE) {
		wm_json_begin_object(json, "cause");
		put_time(thread, "time", marker->begin);
		wm_json_u64(json, "stack", stack);
		wm_json_end_object(json);
	}
	wm_json_end_object(json);
}

static uint32_t phase_of(const struct wm_timeline_event *marker)
{
	return marker->kind == WM_TIMELINE_EVENT_SPAN || marker->kind == WM_TIMELINE_EVENT_WAIT
		       ? PHASE_INTERVAL
		       : PHASE_INSTANT;
}

static uint32_t marker_category(const struct wm_timeline_event *marker)
{
	return marker->kind == WM_TIMELINE_EVENT_WAIT ? WM_FIREFOX_WAIT : WM_FIREFOX_SIGNPOST;
}

static void write_markers(struct thread *thread)
{
	const wm_timeline_event_vec *markers = thread->markers;

	wm_json_begin_object(thread->json, "markers");
	COLUMN(thread, "name", marker, markers, put_string(thread, marker->name));
	COLUMN(thread, "startTime", marker, markers, put_time(thread, NULL, marker->begin));
	COLUMN(thread, "endTime", marker, markers, put_time(thread, NULL, marker->end));
	COLUMN(thread, "phase", marker, markers, put_index(thread, phase_of(marker)));
	COLUMN(thread, "category", marker, markers, put_index(thread, marker_category(marker)));
	COLUMN(thread, "data", marker, markers, write_marker_data(thread, marker));
	end_table(thread, markers->count);
}

static const struct wm_label_key *label_of(const struct thread *thread, uint32_t label)
{
	return &thread->firefox->thread_samples.tree.labels.items[label].key;
}

static uint32_t category_of(const struct wm_label_key *label)
{
	if (label->is_cut)
		return WM_FIREFOX_OTHER;
	return label->in_kernel ? WM_FIREFOX_KERNEL : WM_FIREFOX_USER;
}

static uint32_t frame_of(struct thread *thread, uint32_t node)
{
	uint32_t id = wm_node_label_id(&thread->firefox->thread_samples.tree, node);
	const struct wm_label_key *label = label_of(thread, id);
	struct function_key key = { label->dso ?: WM_UNKNOWN_NAME, label->function, label->file };
	struct resource *resource = wm_table_put(&thread->resources, &key.dso);
	struct function *function = wm_table_put(&thread->functions, &key);
	struct frame *frame = wm_table_put(&thread->frames, &id);

	if (!resource || !function || !frame) {
		thread->failed = true;
		return WM_NONE;
	}
	function->resource = wm_table_id(&thread->resources, resource);
	frame->function = wm_table_id(&thread->functions, function);
	return wm_table_id(&thread->frames, frame);
}

static void write_stacks(struct thread *thread)
{
	const struct wm_call_tree *tree = &thread->firefox->thread_samples.tree;
	const __typeof__(thread->stacks.nodes) *nodes = &thread->stacks.nodes;

	wm_json_begin_object(thread->json, "stackTable");
	COLUMN(thread, "frame", node, nodes, put_index(thread, frame_of(thread, node->key)));
	COLUMN(thread, "prefix", node, nodes, put_index(thread, node->caller));
	COLUMN(thread, "category", node, nodes,
	       put_index(thread, category_of(wm_node_label(tree, node->key))));
	put_repeated(thread, "subcategory", nodes->count, 0);
	end_table(thread, nodes->count);
}

static void write_frames(struct thread *thread)
{
	static const char *const absent[] = { "nativeSymbol", "innerWindowID", "implementation",
					      "column" };
	size_t count = thread->frames.count;

	wm_json_begin_object(thread->json, "frameTable");
	COLUMN(thread, "func", frame, &thread->frames, put_index(thread, frame->function));
	COLUMN(thread, "line", frame, &thread->frames,
	       put_index(thread, label_of(thread, frame->key)->line ?: WM_NONE));
	COLUMN(thread, "category", frame, &thread->frames,
	       put_index(thread, category_of(label_of(thread, frame->key))));
	COLUMN(thread, "address", frame, &thread->frames, wm_json_i64(thread->json, NULL, -1));
	put_repeated(thread, "subcategory", count, 0);
	put_repeated(thread, "inlineDepth", count, 0);
	for (size_t i = 0; i < WM_COUNT(absent); i++)
		put_repeated(thread, absent[i], count, WM_NONE);
	end_table(thread, count);
}

static void write_functions(struct thread *thread)
{
	const __typeof__(thread->functions) *functions = &thread->functions;
	struct wm_json *json = thread->json;

	wm_json_begin_object(json, "funcTable");
	COLUMN(thread, "name", function, functions, put_string(thread, function->key.name));
	COLUMN(thread, "fileName", function, functions, put_string(thread, function->key.file));
	COLUMN(thread, "resource", function, functions, put_index(thread, function->resource));
	COLUMN(thread, "isJS", function, functions, wm_json_bool(json, NULL, false));
	COLUMN(thread, "relevantForJS", function, functions, wm_json_bool(json, NULL, false));
	put_repeated(thread, "lineNumber", functions->count, WM_NONE);
	put_repeated(thread, "columnNumber", functions->count, WM_NONE);
	end_table(thread, functions->count);
}

/* Objects are resources and not libraries, so that nothing asks a symbol server about them. */
static void write_resources(struct thread *thread)
{
	static const char *const symbol_columns[] = { "libIndex", "address", "name",
						      "functionSize" };
	size_t count = thread->resources.count;

	wm_json_begin_object(thread->json, "resourceTable");
	COLUMN(thread, "name", resource, &thread->resources,
	       put_string(thread, wm_base_name(resource->key)));
	put_repeated(thread, "type", count, RESOURCE_UNKNOWN_TYPE);
	put_repeated(thread, "lib", count, WM_NONE);
	put_repeated(thread, "host", count, WM_NONE);
	end_table(thread, count);

	wm_json_begin_object(thread->json, "nativeSymbols");
	for (size_t i = 0; i < WM_COUNT(symbol_columns); i++)
		put_repeated(thread, symbol_columns[i], 0, 0);
	end_table(thread, 0);
}

static const char *process_name(const struct thread *thread)
{
	const struct wm_thread_samples *thread_samples = &thread->firefox->thread_samples;
	uint32_t leader =
		wm_states_instance_at(wm_profile_states(thread_samples->profile),
				      thread->thread_log->pid, thread_samples->timeline.end);

	return leader < thread_samples->thread_logs.count
		       ? thread_samples->thread_logs.items[leader].name
		       : thread->thread_log->name;
}

static void write_identity(struct thread *thread)
{
	const struct wm_thread_log *thread_log = thread->thread_log;
	struct wm_json *json = thread->json;
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", thread_log->pid);
	wm_json_string(json, "name", thread_log->name);
	wm_json_string(json, "processName", process_name(thread));
	wm_json_string(json, "processType", "default");
	wm_json_string(json, "pid", pid);
	wm_json_i64(json, "tid", thread_log->tid);
	wm_json_bool(json, "isMainThread", thread_log->tid == thread_log->pid);
	wm_json_bool(json, "showMarkersInTimeline", true);
	wm_json_u64(json, "processStartupTime", 0);
	wm_json_u64(json, "registerTime", 0);
	wm_json_string(json, "processShutdownTime", NULL);
	wm_json_string(json, "unregisterTime", NULL);
	put_repeated(thread, "pausedRanges", 0, 0);
}

/* Each table adds to those that are written after it. */
int wm_firefox_write_thread(struct wm_firefox *firefox, size_t thread_log)
{
	WM_CLEANUP(thread_free)
	struct thread thread = { firefox, &firefox->json,
				 &firefox->thread_samples.thread_logs.items[thread_log],
				 &firefox->timeline_events.by_thread_log.items[thread_log] };

	if (!thread.thread_log->points.count && !thread.markers->count)
		return 0;
	wm_json_begin_object(thread.json, NULL);
	write_identity(&thread);
	write_samples(&thread);
	write_markers(&thread);
	write_stacks(&thread);
	write_frames(&thread);
	write_functions(&thread);
	write_resources(&thread);
	COLUMN(&thread, "stringArray", text, &thread.strings.all,
	       wm_json_string(thread.json, NULL, *text));
	wm_json_end_object(thread.json);
	return thread.failed || thread.stacks.failed ? -ENOMEM : 0;
}
