#include "formats/flame/diff_flame.h"

#include <math.h>
#include <stdio.h>

#include "analysis/diff/output.h"
#include "formats/flame/flame.h"

enum {
	SAME = 0xe6e4e0,
	LITTLE_MORE = 0xfbcdbf,
	MUCH_MORE = 0xf47c65,
	LITTLE_LESS = 0xc6dcf7,
	MUCH_LESS = 0x6fa9ee,
};

struct painter {
	const struct wm_diff *diff;
	struct wm_out scratch;
};

static void paint_node(void *context, uint32_t node, struct wm_flame_paint *paint)
{
	struct painter *painter = context;
	const struct wm_diff *diff = painter->diff;
	static const char *const subjects[] = {
		[WM_BY_CALL] = "",
		[WM_BY_POOLED_TOTAL] = "; with the function's other calls",
		[WM_BY_POOLED_SELF] = "; self, with the function's other calls",
	};
	struct wm_call_change call = wm_diff_call(diff, node);
	double amount = wm_change_amount(&call.change);
	double larger = fmax(call.change.values[WM_BEFORE], call.change.values[WM_AFTER]);

	paint->colour = SAME;
	if (wm_change_is_real(&call.change))
		paint->colour = wm_flame_blend(amount > 0 ? LITTLE_MORE : LITTLE_LESS,
					       amount > 0 ? MUCH_MORE : MUCH_LESS,
					       (uint8_t)(UINT8_MAX * fabs(amount) / larger));
	snprintf(
		paint->note, sizeof(paint->note), "was %s%s: %s",
		wm_amount_text((double)wm_diff_node_total(diff, WM_BEFORE, node).period, diff->unit)
			.text,
		subjects[call.evidence],
		wm_change_text(&call.change, diff->unit, &painter->scratch));
}

/* What has no width in the picture. */
static double vanished(const struct wm_diff *diff)
{
	double sum = 0;

	for (size_t node = 0; node < diff->tree.nodes.count; node++)
		if (!wm_weighs(wm_diff_node_total(diff, WM_AFTER, node)))
			sum += (double)wm_diff_node_self(diff, WM_BEFORE, node).period;
	return sum;
}

static void write_subtitle(struct painter *painter, struct wm_out *out)
{
	const struct wm_diff *diff = painter->diff;
	struct wm_change total = wm_diff_total(diff);
	double gone = vanished(diff);

	if (!diff->event_name) {
		wm_out_text(out, "no samples");
		return;
	}
	wm_out_printf(out, "%s: %s; widths are those of after", diff->event_name,
		      wm_change_text(&total, diff->unit, &painter->scratch));
	if (gone > 0)
		wm_out_printf(out, "; %s was in calls that are gone",
			      wm_amount_text(gone, diff->unit).text);
}

int wm_diff_draw(const struct wm_diff *diff, struct wm_out *out)
{
	static const struct wm_flame_legend legend[] = {
		{ "more", MUCH_MORE }, { "less", MUCH_LESS }, { "within error", SAME }, {}
	};
	struct painter painter = { diff, WM_OUT_MEMORY };
	WM_AUTO_OUT struct wm_out title = WM_OUT_MEMORY;
	WM_AUTO_OUT struct wm_out subtitle = WM_OUT_MEMORY;

	wm_out_printf(
		&title, "%s → %s",
		wm_base_name(wm_reader_name(wm_profile_reader(diff->sides[WM_BEFORE].profile))),
		wm_base_name(wm_reader_name(wm_profile_reader(diff->sides[WM_AFTER].profile))));
	write_subtitle(&painter, &subtitle);

	struct wm_flame flame = {
		.tree = &diff->tree,
		.unit = diff->unit,
		.title = wm_out_string(&title),
		.subtitle = wm_out_string(&subtitle),
		.legend = legend,
		.paint = paint_node,
		.painter = &painter,
	};
	int rc = title.error ?: subtitle.error ?: wm_flame_draw(&flame, out);

	rc = rc ?: painter.scratch.error;
	wm_out_free(&painter.scratch);
	return rc;
}
