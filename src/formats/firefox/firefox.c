/* The Firefox Profiler's processed format, in a version that it upgrades as it loads it. */
#include "formats/export.h"
#include "formats/firefox/thread.h"

enum { PROCESSED_VERSION = 49, GECKO_VERSION = 29, MOST_FIELDS = 4 };

static const struct {
	const char *name;
	const char *colour;
} categories[] = {
	[WM_FIREFOX_OTHER] = { "Other", "grey" },
	[WM_FIREFOX_USER] = { "User", "yellow" },
	[WM_FIREFOX_KERNEL] = { "Kernel", "orange" },
	[WM_FIREFOX_SIGNPOST] = { "Signpost", "blue" },
	[WM_FIREFOX_WAIT] = { "Wait", "purple" },
};

/* The fields are those of wm_timeline_event_write_fields. */
static const struct schema {
	const char *label;
	const char *fields[MOST_FIELDS];
} schemas[] = {
	[WM_TIMELINE_EVENT_SPAN] = { "{marker.name} {marker.data.arg}",
				     { "arg", "label", "incomplete", "file" } },
	[WM_TIMELINE_EVENT_WAIT] = { "{marker.name} {marker.data.in}", { "in", "waker" } },
	[WM_TIMELINE_EVENT_MARK] = { "{marker.name} {marker.data.arg1} {marker.data.arg2}",
				     { "arg1", "arg2", "file" } },
	[WM_TIMELINE_EVENT_COUNTER] = { "{marker.name} {marker.data.value}", { "value" } },
};

static void firefox_free(struct wm_firefox *firefox)
{
	wm_timeline_events_free(&firefox->timeline_events);
	wm_thread_samples_free(&firefox->thread_samples);
}

static void write_categories(struct wm_json *json)
{
	wm_json_begin_array(json, "categories");
	for (size_t i = 0; i < WM_COUNT(categories); i++) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", categories[i].name);
		wm_json_string(json, "color", categories[i].colour);
		wm_json_begin_array(json, "subcategories");
		wm_json_string(json, NULL, "Other");
		wm_json_end_array(json);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

static void write_counter_graph(struct wm_json *json)
{
	wm_json_begin_array(json, "graphs");
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "key", "value");
	wm_json_string(json, "type", "line");
	wm_json_end_object(json);
	wm_json_end_array(json);
}

static void write_schema(enum wm_timeline_event_kind kind, struct wm_json *json)
{
	const struct schema *schema = &schemas[kind];

	wm_json_begin_object(json, NULL);
	wm_json_string(json, "name", wm_firefox_marker_type(kind));
	wm_json_string(json, "chartLabel", schema->label);
	wm_json_string(json, "tableLabel", schema->label);
	wm_json_begin_array(json, "display");
	wm_json_string(json, NULL, "marker-chart");
	wm_json_string(json, NULL, "marker-table");
	if (kind == WM_TIMELINE_EVENT_SPAN || kind == WM_TIMELINE_EVENT_MARK)
		wm_json_string(json, NULL, "timeline-overview");
	wm_json_end_array(json);
	wm_json_begin_array(json, "data");
	for (size_t i = 0; i < MOST_FIELDS && schema->fields[i]; i++) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "key", schema->fields[i]);
		wm_json_string(json, "label", schema->fields[i]);
		wm_json_string(json, "format",
			       kind == WM_TIMELINE_EVENT_COUNTER ? "integer" : "string");
		wm_json_bool(json, "searchable", true);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	if (kind == WM_TIMELINE_EVENT_COUNTER)
		write_counter_graph(json);
	wm_json_end_object(json);
}

/* Returns the nanoseconds between a busy thread's samples. */
static uint64_t weigh_samples(struct wm_firefox *firefox)
{
	const struct wm_thread_samples *thread_samples = &firefox->thread_samples;
	const struct wm_point *first = NULL;
	struct wm_weight sum = {};
	uint64_t points = 0;

	firefox->uniform = true;
	wm_vec_each(thread_log, &thread_samples->thread_logs) {
		wm_vec_each(point, &thread_log->points) {
			first = first ?: point;
			firefox->uniform &= point->weight.period == first->weight.period;
			wm_weight_add(&sum, point->weight);
			points++;
		}
	}
	if (!first)
		return WM_MS;
	firefox->period = WM_MAX(sum.period / points, 1);

	struct wm_point mean = { .weight.period = firefox->period, .event = first->event };
	uint64_t interval = wm_point_cpu_time(thread_samples, &mean);

	firefox->weighs_cpu_time = interval > 0;
	return interval ?: WM_MS;
}

static void write_units(struct wm_json *json)
{
	wm_json_begin_object(json, "sampleUnits");
	wm_json_string(json, "time", "ms");
	wm_json_string(json, "eventDelay", "ms");
	wm_json_string(json, "threadCPUDelta", "ns");
	wm_json_end_object(json);
}

static void write_meta(struct wm_firefox *firefox)
{
	const struct wm_profile *profile = firefox->thread_samples.profile;
	const struct wm_timeline *timeline = &firefox->thread_samples.timeline;
	struct wm_json *json = &firefox->json;

	wm_json_begin_object(json, "meta");
	wm_json_u64(json, "version", GECKO_VERSION);
	wm_json_u64(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	wm_json_string(json, "product", wm_base_name(wm_reader_name(wm_profile_reader(profile))));
	wm_json_string(json, "importedFrom", "waymark");
	wm_json_scaled(json, "interval", weigh_samples(firefox), 6);
	wm_json_scaled(json, "startTime", wm_thread_samples_wall_time(&firefox->thread_samples), 6);
	wm_json_u64(json, "profilingStartTime", 0);
	wm_json_scaled(json, "profilingEndTime", timeline->end - timeline->begin + WM_MS, 6);
	wm_json_u64(json, "processType", 0);
	wm_json_u64(json, "stackwalk", 1);
	wm_json_bool(json, "symbolicated", true);
	wm_json_bool(json, "symbolicationNotSupported", true);
	wm_json_bool(json, "usesOnlyOneStackType", true);
	wm_json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	if (firefox->weighs_cpu_time)
		write_units(json);
	write_categories(json);
	wm_json_begin_array(json, "markerSchema");
	for (enum wm_timeline_event_kind kind = 0; kind < WM_COUNT(schemas); kind++)
		write_schema(kind, json);
	wm_json_end_array(json);
	wm_json_end_object(json);
}

int wm_export_firefox(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(firefox_free) struct wm_firefox firefox = { .json = { out } };
	struct wm_thread_samples *thread_samples = &firefox.thread_samples;
	struct wm_json *json = &firefox.json;

	wm_profile_want_signposts(profile, WM_SIGNPOSTS_OF_OPS);

	int rc = wm_thread_samples_read(profile, WM_BY(DSO) | WM_BY(SYMBOL) | WM_BY(SRCLINE),
					thread_samples, err)
			 ?: wm_timeline_events_gather(thread_samples, &firefox.timeline_events);

	if (rc < 0)
		return rc;
	wm_thread_samples_keep_main_event(thread_samples);
	wm_json_begin_object(json, NULL);
	write_meta(&firefox);
	wm_json_begin_array(json, "libs");
	wm_json_end_array(json);
	wm_json_begin_array(json, "threads");
	for (size_t i = 0; rc == 0 && i < thread_samples->thread_logs.count; i++)
		rc = wm_firefox_write_thread(&firefox, i);
	wm_json_end_array(json);
	wm_json_end_object(json);
	return rc;
}
