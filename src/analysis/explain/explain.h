/*
 * Why some spans were slow. The spans of one name are split into slow and typical ones, and what
 * their threads did is pooled for each side. The difference between the two means is then the sum
 * of the causes' extra times and what is unexplained; and equally of the findings' and the same.
 *
 *	rc = wm_explain(&timeline, &(struct wm_question){ "request" }, &explanation, err);
 *	wm_vec_each(finding, &explanation.origins.findings)
 *		show(wm_cause_kind(finding), wm_cause_name(&explanation, finding), finding->extra);
 */
#pragma once

#include "analysis/explain/explanation.h"
#include "analysis/explain/names.h"
#include "analysis/explain/notes.h"

/* Makes the spans for a question's subject, or for the one that fits if the recording has none. */
int wm_settle_subject(struct wm_timeline *timeline, struct wm_question *question,
		      struct wm_error *err);

/*
 * The timeline must not be filtered by span or dso. Free the explanation even on failure. Having no
 * slow span is no failure, but gives no causes.
 */
int wm_explain(const struct wm_timeline *timeline, const struct wm_question *question,
	       struct wm_explanation *explanation, struct wm_error *err);
void wm_explanation_free(struct wm_explanation *explanation);

/* width is the terminal's, or 0. limit is as above. */
void wm_explanation_write_text(const struct wm_explanation *explanation, size_t limit, size_t width,
			       struct wm_out *out);
void wm_explanation_write_json(const struct wm_explanation *explanation, struct wm_out *out);
void wm_explanation_write_csv(const struct wm_explanation *explanation, struct wm_out *out);
