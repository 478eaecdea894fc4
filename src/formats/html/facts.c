/* What the page says about the recording as a whole, and about what it lacks. */
#include "analysis/activity_output.h"
#include "analysis/sums.h"
#include "base/text/units.h"
#include "formats/html/page.h"
#include "profile/threads/follow.h"

#include <inttypes.h>
#include <stdio.h>

static void write_words(const struct wm_header *header, size_t first, struct wm_out *out)
{
	for (size_t i = first; i < header->command_line.count; i++) {
		if (i > first)
			wm_out_char(out, ' ');
		wm_out_text(out, header->command_line.items[i]);
	}
}

void wm_page_title(const struct wm_page *page, struct wm_out *out)
{
	const struct wm_header *header = wm_profile_header(page->profile);

	for (size_t i = 1; i < header->command_line.count; i++) {
		if (strcmp(header->command_line.items[i - 1], "--") == 0) {
			write_words(header, i, out);
			return;
		}
	}
	wm_out_text(out, wm_base_name(wm_reader_name(wm_profile_reader(page->profile))));
}

static void write_fact(struct wm_json *json, const char *name, const char *value)
{
	if (!value || !value[0])
		return;
	wm_json_begin_array(json, NULL);
	wm_json_string(json, NULL, name);
	wm_json_string(json, NULL, value);
	wm_json_end_array(json);
}

static void write_origin(struct wm_page *page)
{
	const struct wm_header *header = wm_profile_header(page->profile);
	struct wm_json *json = &page->json;
	WM_AUTO_OUT struct wm_out command = WM_OUT_MEMORY;
	char date[64];

	write_words(header, 0, &command);
	page->exhausted |= command.error != 0;
	wm_json_begin_array(json, "facts");
	write_fact(json, "Recording", wm_reader_name(wm_profile_reader(page->profile)));
	write_fact(json, "Command", wm_out_string(&command));
	snprintf(date, sizeof(date), "%s UTC", wm_utc_text(header->clock.wall_time).text);
	write_fact(json, "Date", header->clock.wall_time ? date : NULL);
	write_fact(json, "Recorder", header->tool_version);
	write_fact(json, "Host", header->hostname);
	write_fact(json, "Kernel", header->kernel_release);
	write_fact(json, "Architecture", header->arch);
	write_fact(json, "CPU", header->cpu_name);
	if (header->cpus_online)
		write_fact(json, "CPUs", wm_count_text(header->cpus_online).text);
	wm_json_end_array(json);
}

static void write_events(struct wm_page *page)
{
	struct wm_json *json = &page->json;
	uint32_t cpu_event = page->timeline.cpu_event;

	wm_json_i64(json, "cpuEvent", cpu_event == WM_NONE ? -1 : (int64_t)cpu_event);
	wm_json_begin_array(json, "events");
	wm_vec_each(event, &wm_profile_header(page->profile)->events) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", event->name);
		wm_json_bool(json, "isTime", wm_attr_weighs_time(&event->attr));
		wm_json_bool(json, "isBytes", wm_attr_counts_bytes(&event->attr));
		wm_json_bool(json, "isFolded", wm_attr_is_folded(&event->attr));
		wm_json_bool(json, "isAct", wm_op_kind_of(&event->attr) != WM_NO_OP);
		wm_json_bool(json, "userOnly",
			     wm_profile_leaves_out_kernel(page->profile, &event->attr));
		wm_json_end_object(json);
		if (wm_event_is_off_cpu(event))
			wm_warn(wm_profile_warnings(page->profile),
				"perf's summed off-CPU time is not in the page; see waymark report "
				"--measure off-cpu");
	}
	wm_json_end_array(json);
}

static void write_errors(struct wm_page *page)
{
	struct wm_json *json = &page->json;

	wm_json_begin_array(json, "errors");
	wm_vec_each(row, &wm_profile_op_totals(page->profile)->rows) {
		if (!row->key.error)
			continue;
		wm_json_begin_array(json, NULL);
		wm_json_i64(json, NULL, row->key.error);
		wm_json_string(json, NULL, wm_op_error_text(row->key.error).text);
		wm_json_end_array(json);
	}
	wm_json_end_array(json);
}

void wm_page_write_warnings(struct wm_page *page)
{
	const struct wm_warnings *warnings = wm_profile_warnings(page->profile);

	wm_json_begin_array(&page->json, "warnings");
	for (size_t i = 0; warnings && i < warnings->count; i++)
		wm_json_string(&page->json, NULL, warnings->messages[i]);
	wm_json_end_array(&page->json);
}

static void write_gaps(struct wm_page *page)
{
	const struct wm_profile *profile = page->profile;
	struct wm_cpu_time used = wm_profile_cpu_time(profile);
	struct wm_json *json = &page->json;

	wm_json_u64(json, "lost", wm_reader_totals(wm_profile_reader(profile))->lost);
	wm_json_bool(json, "holdsSums", wm_holds_sums(profile));
	wm_json_bool(json, "hasSwitches", wm_profile_states(profile)->has_switches);
	wm_json_bool(json, "hasWakers", wm_profile_states(profile)->has_wakers);
	wm_json_bool(json, "hadClockOfCpus", wm_profile_states(profile)->had_clock_of_cpus);
	wm_json_u64(json, "cpuUsed", used.user + used.system);
	wm_json_bool(json, "filtered", wm_profile_is_filtered(profile));
	wm_json_bool(json, "waitsThinned", wm_profile_states(profile)->detail_dropped);
	wm_page_write_warnings(page);
}

/* As text, since JavaScript's numbers have 53 bits. */
static void write_moment(struct wm_json *json, const char *key, bool exists, uint64_t time)
{
	struct wm_short_text digits;

	snprintf(digits.text, sizeof(digits.text), "%" PRIu64, time);
	wm_json_string(json, key, exists ? digits.text : NULL);
}

static void write_ids(struct wm_json *json, const char *key, const wm_u64_vec *ids)
{
	wm_json_begin_array(json, key);
	wm_vec_each(id, ids)
		wm_json_i64(json, NULL, (int64_t)*id);
	wm_json_end_array(json);
}

static void write_list(struct wm_json *json, const char *key, const wm_word_vec *words)
{
	wm_json_begin_array(json, key);
	wm_vec_each(word, words)
		wm_json_string(json, NULL, *word);
	wm_json_end_array(json);
}

/* What a command needs in order to read the same part of the same recording. */
static void write_scope(struct wm_page *page)
{
	const struct wm_profile *profile = page->profile;
	const struct wm_filter *filter = wm_profile_filter(profile);
	const char *name = wm_reader_name(wm_profile_reader(profile));
	struct wm_json *json = &page->json;

	wm_json_begin_object(json, "scope");
	wm_json_string(json, "path", strcmp(name, "standard input") != 0 ? name : NULL);
	write_moment(json, "origin", true, wm_page_origin(page));
	write_moment(json, "start", filter->time.start.kind, wm_profile_window_start(profile));
	write_moment(json, "end",
		     filter->time.end.kind && wm_profile_window_end(profile) != UINT64_MAX,
		     wm_profile_window_end(profile));
	write_ids(json, "pids", &filter->pids);
	write_ids(json, "tids", &filter->tids);
	write_list(json, "comms", &filter->comms);
	write_list(json, "events", &filter->events);
	wm_json_bool(json, "hasGaps", wm_filter_has_spans(filter) || filter->dsos.count);
	wm_json_end_object(json);
}

void wm_page_write_facts(struct wm_page *page)
{
	write_origin(page);
	write_scope(page);
	write_events(page);
	write_errors(page);
	write_gaps(page);
}
