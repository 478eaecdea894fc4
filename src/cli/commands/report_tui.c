#include "cli/commands/report_tui.h"

#include <poll.h>

#include "analysis/annotate/output.h"
#include "cli/terminal/browser.h"

struct session {
	const struct wm_report *report;
	uint32_t event;
	struct wm_recent samples;
	struct cli_browser browser;
	struct wm_annotator annotator;
	bool has_annotator; /* it is filled in when first needed */
};

static void session_free(struct session *session)
{
	wm_annotator_free(&session->annotator);
	cli_browser_free(&session->browser);
	wm_recent_free(&session->samples);
}

void cli_prepare_browsing(struct wm_report_options *report, struct wm_profile_options *asked)
{
	report->sort = (struct wm_sort){ { WM_KEY_COMM, WM_KEY_DSO, WM_KEY_SYMBOL }, 3 };
	report->shape = WM_REPORT_FLAT;
	report->keeps_tally = true;
	asked->names.lines = asked->measure == WM_MEASURE_CPU;
}

static int write_listing(struct session *session, const struct wm_sampled_function *function,
			 size_t width, struct wm_out *out)
{
	WM_CLEANUP(wm_annotation_free) struct wm_annotation annotation = {};
	struct wm_listing_options options = { session->report->events.items[session->event].event,
					      .lines = true, .width = width };
	int rc = wm_annotate(&session->annotator, function, &annotation);

	if (rc == 0)
		wm_annotation_write_text(&annotation, &options, out);
	return rc ?: out->error;
}

static int annotate(void *context, struct wm_recent_function_key wanted, size_t width,
		    struct wm_out *out)
{
	struct session *session = context;
	const struct wm_report *report = session->report;
	int rc = session->has_annotator
			 ? 0
			 : wm_annotator_take_tally(&session->annotator, &report->tree,
						   &report->tally, session->event);

	if (rc < 0)
		return rc;
	session->has_annotator = true;
	wm_vec_each(function, &session->annotator.functions)
		if (strcmp(function->key.name, wanted.name) == 0 &&
		    strcmp(function->key.dso, wanted.dso) == 0)
			return write_listing(session, function, width, out);
	wm_out_text(out, "This row is no function that samples were taken in.\n");
	return out->error;
}

static int take_keys(struct cli_browser *browser, struct cli_display *display)
{
	int rc = cli_browser_update(browser);

	while (rc == 0 && !browser->quit) {
		int key = cli_display_key(display);

		if (key != CLI_KEY_NONE)
			rc = cli_browser_press(browser, key);
		else if ((rc = cli_browser_draw(browser, display)) == 0)
			poll(&(struct pollfd){ cli_display_fd(display), POLLIN }, 1, -1);
	}
	return rc;
}

int cli_browse_report(const struct wm_report *report, struct wm_profile *profile,
		      struct wm_error *err)
{
	WM_CLEANUP(session_free)
	struct session session = {
		report,
		wm_profile_main_event(profile, &report->tree),
		.browser = CLI_BROWSER(&session.samples),
		.annotator = { profile, { .source = true, .assembly = true } },
	};
	struct cli_display *display = NULL;

	if (session.event == WM_NONE)
		return wm_fail(err, ENODATA, "%s: there is nothing to browse%s",
			       wm_reader_name(wm_profile_reader(profile)),
			       wm_profile_is_filtered(profile) ? " within the filters" : "");
	session.browser.by_total = report->options.by_total;
	session.browser.context = &session;
	session.browser.annotate = wm_profile_measure(profile) == WM_MEASURE_CPU ? annotate : NULL;
	wm_report_write_heading(report, &report->events.items[session.event],
				&session.browser.heading);

	int rc = wm_recent_add_tree(&session.samples, &report->tree, session.event)
			 ?: cli_display_open(&display, "leave out --tui", err);

	if (rc == 0)
		rc = take_keys(&session.browser, display);
	cli_display_close(display);
	return rc;
}
