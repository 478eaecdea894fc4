#include "cli/commands/doctor_events.h"

#include "base/text/escape.h"
#include "base/text/json.h"
#include "cli/terminal/terminal.h"
#include "event/listing.h"

static bool is_missing_alike(const struct wm_listed_event *a, const struct wm_listed_event *b)
{
	return !a->available && !b->available && strcmp(a->kind, b->kind) == 0 &&
	       strcmp(a->note, b->note) == 0;
}

/* A long run of events that are missing for one reason takes one row. */
static void write_text(const struct wm_listing *listing, struct wm_out *out)
{
	enum { LONGEST_RUN = 3 };
	WM_CLEANUP(wm_grid_free) struct wm_grid grid = {};

	wm_grid_column(&grid, "Kind", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Event", WM_COLUMN_WORD);
	wm_grid_column(&grid, "Note", WM_COLUMN_WORD);
	for (size_t i = 0, run; i < listing->events.count; i += run) {
		const struct wm_listed_event *event = &listing->events.items[i];

		for (run = 1;
		     i + run < listing->events.count && is_missing_alike(event, event + run);)
			run++;
		run = run > LONGEST_RUN ? run : 1;
		wm_grid_text(&grid, event->kind);
		if (run > 1)
			wm_grid_printf(&grid, "%s and %zu more", event->name, run - 1);
		else
			wm_grid_text(&grid, event->name);
		wm_grid_printf(&grid, "%s%s", event->available ? "" : "MISSING: ", event->note);
	}
	wm_grid_print(&grid, 0, out);
}

static void write_json(const struct wm_listing *listing, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "events");
	wm_vec_each(event, &listing->events) {
		wm_json_begin_object(&json, NULL);
		wm_json_string(&json, "name", event->name);
		wm_json_string(&json, "kind", event->kind);
		wm_json_bool(&json, "available", event->available);
		wm_json_string(&json, "note", event->note);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_end_object(&json);
}

static void write_csv(const struct wm_listing *listing, struct wm_out *out)
{
	wm_out_text(out, "name,kind,available,note\n");
	wm_vec_each(event, &listing->events) {
		wm_out_csv(out, event->name);
		wm_out_printf(out, ",%s,%s,", event->kind, event->available ? "true" : "false");
		wm_out_csv(out, event->note);
		wm_out_char(out, '\n');
	}
}

int cli_list_events(const char *pattern, enum wm_table_format format)
{
	WM_CLEANUP(wm_listing_free) struct wm_listing listing = {};
	WM_AUTO_OUT struct wm_out out = WM_OUT_FD(STDOUT_FILENO);
	int rc = wm_listing_read(&listing, pattern);

	if (rc < 0)
		return cli_fail(&(struct wm_error){}, rc);
	if (!listing.events.count)
		cli_say("no event matches '%s'", pattern);
	if (format == WM_FORMAT_JSON)
		write_json(&listing, &out);
	else if (format == WM_FORMAT_CSV)
		write_csv(&listing, &out);
	else if (listing.events.count)
		write_text(&listing, &out);
	return cli_finish_output(&out, NULL);
}
