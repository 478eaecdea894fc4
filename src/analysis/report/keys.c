#include <stdio.h>

#include "analysis/report/report.h"
#include "analysis/sums.h"
#include "base/text/suggest.h"

/* The first name of a key is its own. */
static const struct {
	const char *name;
	enum wm_key key;
} key_names[] = {
	{ "comm", WM_KEY_COMM },       { "pid", WM_KEY_PID },       { "tid", WM_KEY_TID },
	{ "cpu", WM_KEY_CPU },         { "dso", WM_KEY_DSO },       { "symbol", WM_KEY_SYMBOL },
	{ "srcline", WM_KEY_SRCLINE }, { "cgroup", WM_KEY_CGROUP }, { "activity", WM_KEY_ACTIVITY },
	{ "file", WM_KEY_FILE },       { "sym", WM_KEY_SYMBOL },    { "syscall", WM_KEY_ACTIVITY },
};

const char *wm_key_name(enum wm_key key)
{
	size_t i = 0;

	while (key_names[i].key != key)
		i++;
	return key_names[i].name;
}

unsigned wm_sort_keys(const struct wm_sort *sort)
{
	unsigned keys = 0;

	for (size_t i = 0; i < sort->count; i++)
		keys |= 1U << sort->keys[i];
	return keys;
}

/* perf lists these among its keys. Here every row has them. */
static bool is_figure(const char *name)
{
	static const char *const figures[] = { "overhead", "overhead_children", "sample",
					       "period" };

	for (size_t i = 0; i < WM_COUNT(figures); i++)
		if (strcmp(figures[i], name) == 0)
			return true;
	return false;
}

static int add_key(const char *name, struct wm_sort *sort, struct wm_error *err)
{
	struct wm_suggestion suggestion = { .typed = name };
	WM_AUTO_OUT struct wm_out all = WM_OUT_MEMORY;

	for (size_t i = 0; i < WM_COUNT(key_names); i++) {
		if (strcmp(key_names[i].name, name) == 0) {
			if (!(wm_sort_keys(sort) & 1U << key_names[i].key))
				sort->keys[sort->count++] = key_names[i].key;
			return 0;
		}
		wm_suggest(&suggestion, key_names[i].name);
	}
	if (suggestion.best)
		return wm_fail(err, EINVAL, "unknown key '%s'; did you mean '%s'?", name,
			       suggestion.best);
	for (enum wm_key key = 0; key < WM_KEY_COUNT; key++)
		wm_out_printf(&all, "%s%s", key ? ", " : "", wm_key_name(key));
	return wm_fail(err, EINVAL, "unknown key '%s'; the keys are %s", name, wm_out_string(&all));
}

int wm_sort_parse(const char *text, struct wm_sort *sort, struct wm_error *err)
{
	sort->count = 0;
	do {
		size_t length = strcspn(text, ",");
		char name[32];

		snprintf(name, sizeof(name), "%.*s", (int)length, text);
		int rc = is_figure(name) ? 0 : add_key(name, sort, err);

		if (rc < 0)
			return rc;
		text += length;
	} while (*text++);
	return 0;
}

static struct wm_key_value source_line(const struct wm_label_key *label, struct wm_out *scratch)
{
	scratch->size = 0;
	if (label->file)
		wm_out_printf(scratch, "%s:%u", label->file, label->line);
	else if (!label->function) /* a thread's state, where it has no stack */
		wm_out_text(scratch, WM_UNKNOWN_NAME);
	else if (label->is_cut || strcmp(label->function, WM_UNKNOWN_NAME) == 0)
		wm_out_text(scratch, label->function);
	else
		wm_out_printf(scratch, "%s in %s", WM_UNKNOWN_NAME, label->function);
	return (struct wm_key_value){ true, wm_out_string(scratch), .is_path = label->file };
}

static bool has_value(const struct wm_report *report, enum wm_key key)
{
	wm_vec_each(context, &report->tree.contexts) {
		struct wm_row row = { wm_table_id(&report->tree.contexts, context), WM_NONE };

		if (wm_report_value(report, &row, key, NULL).present)
			return true;
	}
	return false;
}

static const char *why_no_value(const struct wm_profile *profile, enum wm_key key)
{
	if (wm_holds_sums(profile))
		return "it has only sums by thread name and stack";
	if (key == WM_KEY_CGROUP)
		return "only recordings of CPUs or cgroups note it";
	if (key == WM_KEY_CPU && wm_measures_heap(wm_profile_measure(profile)))
		return "allocations do not note it";
	if (key == WM_KEY_CPU)
		return "its samples do not note it, as perf's do with --sample-cpu";
	return "only system calls, faults and the like have one, as after record --syscalls";
}

void wm_report_warn_of_empty_keys(const struct wm_report *report)
{
	const struct wm_profile *profile = report->profile;
	const struct wm_sort *sort = &report->options.sort;

	for (size_t i = 0; report->tree.contexts.count && i < sort->count; i++)
		if (!wm_key_is_of_frames(sort->keys[i]) && !has_value(report, sort->keys[i]))
			wm_warn(wm_profile_warnings(profile),
				"%s: no row has a value for --sort %s: %s",
				wm_reader_name(wm_profile_reader(profile)),
				wm_key_name(sort->keys[i]), why_no_value(profile, sort->keys[i]));
}

struct wm_key_value wm_report_value(const struct wm_report *report, const struct wm_row *row,
				    enum wm_key key, struct wm_out *scratch)
{
	const struct wm_context_key *context = &report->tree.contexts.items[row->context].key;
	const struct wm_label_key *label =
		row->label == WM_NONE ? NULL : &report->tree.labels.items[row->label].key;

	switch (key) {
	case WM_KEY_COMM:
		return (struct wm_key_value){ true, context->comm };
	case WM_KEY_PID:
		return (struct wm_key_value){ report->tree.keys & WM_BY(PID),
					      .number = context->pid };
	case WM_KEY_TID:
		return (struct wm_key_value){ report->tree.keys & WM_BY(TID),
					      .number = context->tid };
	case WM_KEY_CPU:
		return (struct wm_key_value){ context->cpu >= 0, .number = context->cpu };
	case WM_KEY_CGROUP:
		return (struct wm_key_value){ context->cgroup, context->cgroup };
	case WM_KEY_ACTIVITY:
		return (struct wm_key_value){ context->activity, context->activity };
	case WM_KEY_FILE:
		return (struct wm_key_value){ context->file && context->file[0], context->file };
	case WM_KEY_DSO:
		return (struct wm_key_value){ label,
					      !label          ? NULL
					      : label->is_cut ? WM_CUT_NAME
							      : label->dso,
					      .is_path = true };
	case WM_KEY_SYMBOL:
		return (struct wm_key_value){ label, label ? label->function : NULL };
	default:
		return label ? source_line(label, scratch) : (struct wm_key_value){};
	}
}
