#include "record/events/tracepoint_formats.h"

#include <limits.h>
#include <stdio.h>

#include "event/tracefs.h"
#include "perfdata/layout/features.h"

static bool is_recorded_tracepoint(const struct wm_event_plan *plan)
{
	return plan->role == WM_ROLE_SAMPLES && plan->spec.attr.type == WM_TYPE_TRACEPOINT;
}

/* Appends a file of tracefs after its size, which is 0 if it cannot be read. */
static void add_file(struct wm_out *out, int tracefs, const char *path, size_t size_of_size)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	uint64_t size = wm_tracefs_read(tracefs, path, &text) < 0 ? 0 : text.size;

	wm_out_bytes(out, &size, size_of_size);
	wm_out_bytes(out, text.data, size);
}

static void add_string(struct wm_out *out, const char *text)
{
	wm_out_bytes(out, text, strlen(text) + 1);
}

static void add_preamble(struct wm_out *out, int tracefs)
{
	add_string(out, WM_TRACING_MAGIC "0.6");
	wm_out_char(out, 0); /* little-endian */
	wm_out_char(out, sizeof(long));
	wm_out_u32(out, (uint32_t)getpagesize());
	add_string(out, "header_page");
	add_file(out, tracefs, "events/header_page", sizeof(uint64_t));
	add_string(out, "header_event");
	add_file(out, tracefs, "events/header_event", sizeof(uint64_t));
	wm_out_u32(out, 0); /* formats of ftrace's own events */
}

/* A system may be listed more than once, so each tracepoint gets an entry of its own. */
static void add_tracepoint(struct wm_out *out, int tracefs, const struct wm_event_spec *spec)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "events/%s/%s/format", spec->system, spec->tracepoint);
	add_string(out, spec->system);
	wm_out_u32(out, 1);
	add_file(out, tracefs, path, sizeof(uint64_t));
}

int wm_describe_tracepoints(struct wm_header *header, const struct wm_record_context *context)
{
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;
	uint32_t count = 0;

	wm_vec_each(plan, &context->plans)
		count += is_recorded_tracepoint(plan);
	if (!count)
		return 0;

	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();

	add_preamble(&out, tracefs);
	wm_out_u32(&out, count);
	wm_vec_each(plan, &context->plans)
		if (is_recorded_tracepoint(plan))
			add_tracepoint(&out, tracefs, &plan->spec);
	wm_out_u32(&out, 0); /* kallsyms */
	add_file(&out, tracefs, "printk_formats", sizeof(uint32_t));
	wm_out_u64(&out, 0); /* ftrace's names of tasks */
	return out.error
		       ?: wm_feature_decode(header, WM_FEATURE_TRACING_DATA, wm_out_contents(&out));
}
