/* speedscope's own format: a sampled profile for each thread, in the order of time. */
#include "formats/export.h"
#include "formats/thread_samples.h"

struct exporter {
	struct wm_thread_samples thread_samples;
	struct wm_json json;
	wm_u32_vec frames;
	struct wm_out name;
};

static void exporter_free(struct exporter *exporter)
{
	wm_thread_samples_free(&exporter->thread_samples);
	wm_vec_free(&exporter->frames);
	wm_out_free(&exporter->name);
}

/* Sums neighbours with one stack, which draw as one box. Returns the weight of them all. */
static uint64_t merge_runs(struct wm_thread_log *thread_log)
{
	uint64_t total = 0;
	size_t kept = 0;

	wm_vec_each(point, &thread_log->points) {
		total += point->weight.period;
		if (kept && thread_log->points.items[kept - 1].node == point->node)
			wm_weight_add(&thread_log->points.items[kept - 1].weight, point->weight);
		else
			thread_log->points.items[kept++] = *point;
	}
	thread_log->points.count = kept;
	return total;
}

static bool write_stack(struct exporter *exporter, uint32_t node)
{
	const struct wm_thread_samples *thread_samples = &exporter->thread_samples;

	exporter->frames.count = 0;
	for (; wm_node_is_frame(&thread_samples->tree, node);
	     node = wm_node_caller(&thread_samples->tree, node))
		if (!wm_vec_push(&exporter->frames, wm_node_label_id(&thread_samples->tree, node)))
			return false;
	wm_json_begin_array(&exporter->json, NULL);
	for (size_t i = exporter->frames.count; i-- > 0;)
		wm_json_u64(&exporter->json, NULL, exporter->frames.items[i]);
	wm_json_end_array(&exporter->json);
	return true;
}

static int write_thread(struct exporter *exporter, const struct wm_thread_log *thread_log,
			uint64_t total, const struct wm_event *event)
{
	struct wm_json *json = &exporter->json;

	exporter->name.size = 0;
	wm_out_printf(&exporter->name, "%s (%d)", thread_log->name, thread_log->tid);
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "type", "sampled");
	wm_json_string(json, "name", wm_out_string(&exporter->name));
	wm_json_string(json, "unit", wm_export_unit(event, "nanoseconds", "bytes", "none"));
	wm_json_u64(json, "startValue", 0);
	wm_json_u64(json, "endValue", total);
	wm_json_begin_array(json, "samples");
	wm_vec_each(point, &thread_log->points)
		if (!write_stack(exporter, point->node))
			return -ENOMEM;
	wm_json_end_array(json);
	wm_json_begin_array(json, "weights");
	wm_vec_each(point, &thread_log->points)
		wm_json_u64(json, NULL, point->weight.period);
	wm_json_end_array(json);
	wm_json_end_object(json);
	return exporter->name.error;
}

/* The busiest thread is the one that opens. */
static int write_threads(struct exporter *exporter)
{
	const struct wm_event *event = wm_thread_samples_keep_main_event(&exporter->thread_samples);
	uint64_t most = 0, busiest = 0, written = 0;

	wm_json_begin_array(&exporter->json, "profiles");
	wm_vec_each(thread_log, &exporter->thread_samples.thread_logs) {
		if (!thread_log->points.count)
			continue;

		uint64_t total = merge_runs(thread_log);
		int rc = write_thread(exporter, thread_log, total, event);

		if (rc < 0)
			return rc;
		busiest = total > most ? written : busiest;
		most = WM_MAX(most, total);
		written++;
	}
	wm_json_end_array(&exporter->json);
	wm_json_u64(&exporter->json, "activeProfileIndex", busiest);
	return 0;
}

static void write_frames(const struct wm_call_tree *tree, struct wm_json *json)
{
	wm_json_begin_object(json, "shared");
	wm_json_begin_array(json, "frames");
	wm_vec_each(label, &tree->labels) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", label->key.function);
		if (label->key.dso)
			wm_json_string(json, "file", label->key.dso);
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}

int wm_export_speedscope(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(exporter_free)
	struct exporter exporter = { .json = { out }, .name = WM_OUT_MEMORY };
	struct wm_json *json = &exporter.json;
	int rc = wm_thread_samples_measure(profile, WM_BY(DSO) | WM_BY(SYMBOL),
					   &exporter.thread_samples, err);

	if (rc < 0)
		return rc;
	wm_json_begin_object(json, NULL);
	wm_json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	wm_json_string(json, "exporter", "waymark@" WM_VERSION);
	wm_json_string(json, "name", wm_base_name(wm_reader_name(wm_profile_reader(profile))));
	write_frames(&exporter.thread_samples.tree, json);
	rc = write_threads(&exporter);
	wm_json_end_object(json);
	return rc;
}
