#include "formats/flame/flame.h"

#include <errno.h>

#include "base/embed.h"
#include "base/text/escape.h"
#include "base/text/json.h"
#include "base/text/units.h"

WM_EMBED(wm_flame_script, "viewer/flame/flame.js");
WM_EMBED(wm_flame_style, "viewer/flame/flame.css");

enum {
	MAX_FRAMES = 40000,      /* for the script */
	MAX_STILL_FRAMES = 3000, /* in the picture that shows without it */
	MAX_DEPTH = 2000,
	MAX_TEXT = 400,
	MAX_STILL_TEXT = 160,
	STILL_RESOLUTION = 1500, /* narrower than the whole by more than this is not seen */
	/* In pixels. The script reads them from the data. */
	TOP = 84,
	ROW = 20,
	BOTTOM = 44,
	ROOT_COLOUR = 0xd9dde3,
	THREAD_COLOUR = 0xc5ccd6,
};

struct frame {
	uint32_t node;
	uint32_t depth;
	uint64_t start; /* the weight to its left */
	struct wm_weight weight;
};

struct drawing {
	const struct wm_flame *flame;
	struct wm_out *out;
	WM_VEC(struct frame) frames; /* in depth-first order, the root first */
	size_t left_out;
	struct wm_strings texts;
	struct wm_out scratch;
};

static void drawing_free(struct drawing *drawing)
{
	wm_vec_free(&drawing->frames);
	wm_strings_free(&drawing->texts);
	wm_out_free(&drawing->scratch);
}

uint32_t wm_flame_blend(uint32_t from, uint32_t to, uint8_t part)
{
	uint32_t colour = 0;

	for (unsigned shift = 0; shift < 24; shift += 8)
		colour |= ((from >> shift & 0xff) * (0xff - part) + (to >> shift & 0xff) * part) /
				  0xff
			  << shift;
	return colour;
}

static int lay_out(struct drawing *drawing)
{
	const struct wm_call_tree *tree = drawing->flame->tree;
	uint32_t hidden_rows = !(tree->keys & WM_BY(COMM));
	uint64_t start = 0;

	if (!wm_vec_push(&drawing->frames, (struct frame){ WM_TREE_ROOT }))
		return -ENOMEM;
	for (struct wm_tree_walk walk = { tree, WM_TREE_ROOT }; wm_tree_walk_next(&walk);) {
		const struct wm_node *node = &tree->nodes.items[walk.node];
		struct frame frame = { walk.node, (uint32_t)walk.depth - hidden_rows, start,
				       node->total };

		if (walk.leaving)
			start += wm_node_self(tree, walk.node).period;
		if (walk.leaving || walk.depth == 0)
			continue;
		if (walk.depth == 1 &&
		    wm_node_context(tree, walk.node)->event != drawing->flame->event) {
			wm_tree_walk_skip(&walk);
			continue;
		}
		if (walk.depth == 1)
			wm_weight_add(&drawing->frames.items[0].weight, node->total);
		if (frame.depth > MAX_DEPTH)
			drawing->left_out++;
		else if (frame.depth && !wm_vec_push(&drawing->frames, frame))
			return -ENOMEM;
	}
	return 0;
}

static int larger_first(const void *left, const void *right)
{
	return WM_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Fewer than limit frames weigh more than *floor. A caller weighs no less than its callee. */
static int find_floor(const struct drawing *drawing, size_t limit, uint64_t *floor)
{
	WM_AUTO_VEC wm_u64_vec weights = {};

	*floor = 0;
	if (drawing->frames.count <= limit)
		return 0;
	wm_vec_each(frame, &drawing->frames)
		if (!wm_vec_push(&weights, frame->weight.period))
			return -ENOMEM;
	wm_vec_sort(&weights, larger_first);
	wm_invariant(weights.count > limit);
	*floor = weights.items[limit];
	return 0;
}

/* Frames as wide as the floor fill what room is left, so that a flat profile is not emptied. */
static void keep_widest(struct drawing *drawing, uint64_t floor)
{
	size_t room = MAX_FRAMES, kept = 0;

	wm_vec_each(frame, &drawing->frames)
		room -= frame->weight.period > floor;
	wm_vec_each(frame, &drawing->frames) {
		bool fills = frame->weight.period == floor && room;

		room -= fills;
		if (fills || frame->weight.period > floor)
			drawing->frames.items[kept++] = *frame;
	}
	drawing->left_out += drawing->frames.count - kept;
	drawing->frames.count = kept;
}

static const char *describe(const struct drawing *drawing, const struct frame *frame,
			    struct wm_flame_paint *paint)
{
	const struct wm_flame *flame = drawing->flame;

	if (frame->node == WM_TREE_ROOT) {
		*paint = (struct wm_flame_paint){ ROOT_COLOUR };
		return "all";
	}
	if (!wm_node_is_frame(flame->tree, frame->node)) {
		*paint = (struct wm_flame_paint){ THREAD_COLOUR, "thread" };
		return wm_node_context(flame->tree, frame->node)->comm;
	}
	*paint = (struct wm_flame_paint){};
	flame->paint(flame->painter, frame->node, paint);
	return wm_node_label(flame->tree, frame->node)->function;
}

/* Lasts until the next call. */
static const char *shortened(struct drawing *drawing, const char *text, size_t width)
{
	drawing->scratch.size = 0;
	wm_out_fitted(&drawing->scratch, text, width);
	return wm_out_string(&drawing->scratch);
}

static void write_still_frame(struct drawing *drawing, const struct frame *frame)
{
	uint64_t whole = drawing->frames.items[0].weight.period;
	double width = wm_percent(frame->weight.period, whole);
	struct wm_out *out = drawing->out;
	struct wm_flame_paint paint;
	const char *name = shortened(drawing, describe(drawing, frame, &paint), MAX_STILL_TEXT);

	/* A nested svg element clips its text, whatever the width of the window. */
	wm_out_printf(out, "<svg x=\"%.3f%%\" y=\"%u\" width=\"%.3f%%\" height=\"%d\"><title>",
		      wm_percent(frame->start, whole), TOP + frame->depth * ROW, width, ROW);
	wm_out_xml(out, name);
	wm_out_printf(out, " (%.2f%%)</title><rect width=\"100%%\" height=\"%d\" fill=\"#%06x\"/>",
		      width, ROW, paint.colour);
	if (width >= 2) {
		wm_out_text(out, "<text x=\"4\" y=\"14\">");
		wm_out_xml(out, name);
		wm_out_text(out, "</text>");
	}
	wm_out_text(out, "</svg>\n");
}

static void write_heading(struct drawing *drawing)
{
	const struct wm_flame *flame = drawing->flame;
	struct wm_out *out = drawing->out;

	wm_out_text(out, "<g id=\"heading\"><rect class=\"paper\" width=\"100%\" height=\"80\"/>\n"
			 "<text id=\"title\" x=\"1%\" y=\"26\">");
	wm_out_xml(out, shortened(drawing, flame->title, 80));
	wm_out_text(out, "</text>\n<text class=\"quiet\" x=\"1%\" y=\"47\">");
	wm_out_xml(out, shortened(drawing, flame->subtitle, MAX_TEXT));
	if (drawing->left_out)
		wm_out_printf(out, "; %s frames too narrow or deep are left out",
			      wm_count_text(drawing->left_out).text);
	wm_out_text(out, "</text>\n<text class=\"quiet\" x=\"1%\" y=\"69\">");
	for (const struct wm_flame_legend *entry = flame->legend; entry && entry->text; entry++) {
		wm_out_printf(out, "<tspan dx=\"%d\" fill=\"#%06x\">&#x25a0; </tspan>",
			      entry == flame->legend ? 0 : 14, entry->colour);
		wm_out_xml(out, entry->text);
	}
	wm_out_text(out, "</text></g>\n");
}

static void write_picture(struct drawing *drawing, uint64_t floor)
{
	struct wm_out *out = drawing->out;
	uint32_t rows = 1;

	floor = WM_MAX(floor, drawing->frames.items[0].weight.period / STILL_RESOLUTION);
	wm_vec_each(frame, &drawing->frames)
		if (frame->weight.period > floor)
			rows = WM_MAX(rows, frame->depth + 1);
	wm_out_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
		      "<style><![CDATA[\n%s]]></style>\n"
		      "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
		      "<svg id=\"frames\" x=\"1%%\" width=\"98%%\">\n",
		      TOP + rows * ROW + BOTTOM, wm_flame_style);
	wm_vec_each(frame, &drawing->frames)
		if (frame->weight.period > floor)
			write_still_frame(drawing, frame);
	wm_out_text(out, "</svg>\n");
	write_heading(drawing);
}

static bool write_text_id(struct drawing *drawing, struct wm_json *json, const char *text)
{
	text = shortened(drawing, text, MAX_TEXT);

	uint32_t id = wm_strings_id(&drawing->texts, text, strlen(text));

	wm_json_u64(json, NULL, id);
	return id != WM_NONE;
}

static int write_frames(struct drawing *drawing, struct wm_json *json)
{
	wm_json_begin_array(json, "frames");
	wm_vec_each(frame, &drawing->frames) {
		struct wm_flame_paint paint;
		const char *name = describe(drawing, frame, &paint);

		wm_json_begin_array(json, NULL);
		wm_json_u64(json, NULL, frame->depth);
		wm_json_u64(json, NULL, frame->start);
		wm_json_u64(json, NULL, frame->weight.period);
		wm_json_u64(json, NULL, wm_node_self(drawing->flame->tree, frame->node).period);
		wm_json_u64(json, NULL, frame->weight.samples);
		wm_json_u64(json, NULL, paint.colour);
		if (!write_text_id(drawing, json, name) ||
		    !write_text_id(drawing, json, paint.note))
			return -ENOMEM;
		wm_json_end_array(json);
	}
	wm_json_end_array(json);
	return 0;
}

/* The Data of flame.js, as JSON in the text of an element. */
static int write_data(struct drawing *drawing)
{
	WM_AUTO_OUT struct wm_out text = WM_OUT_MEMORY;
	struct wm_json json = { &text };

	wm_json_begin_object(&json, NULL);
	wm_json_u64(&json, "top", TOP);
	wm_json_u64(&json, "row", ROW);
	wm_json_u64(&json, "bottom", BOTTOM);
	wm_json_bool(&json, "nanoseconds", drawing->flame->unit == WM_UNIT_NANOSECONDS);
	wm_json_bool(&json, "bytes", drawing->flame->unit == WM_UNIT_BYTES);
	wm_json_bool(&json, "complete", !drawing->left_out);
	if (write_frames(drawing, &json) < 0)
		return -ENOMEM;
	wm_json_begin_array(&json, "texts");
	wm_vec_each(each, &drawing->texts.all)
		wm_json_string(&json, NULL, *each);
	wm_json_end_array(&json);
	wm_json_end_object(&json);

	while (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	wm_out_text(drawing->out, "<metadata id=\"data\">");
	wm_out_xml(drawing->out, wm_out_string(&text));
	wm_out_text(drawing->out, "</metadata>\n");
	return text.error;
}

int wm_flame_draw(const struct wm_flame *flame, struct wm_out *out)
{
	WM_CLEANUP(drawing_free) struct drawing drawing = { flame, out, .scratch = WM_OUT_MEMORY };
	uint64_t floor;

	if (lay_out(&drawing) < 0 || find_floor(&drawing, MAX_FRAMES, &floor) < 0)
		return -ENOMEM;
	keep_widest(&drawing, floor);
	if (find_floor(&drawing, MAX_STILL_FRAMES, &floor) < 0)
		return -ENOMEM;
	write_picture(&drawing, floor);
	if (write_data(&drawing) < 0)
		return -ENOMEM;
	wm_out_text(out, "<script><![CDATA[\n");
	wm_out_text(out, wm_flame_script);
	wm_out_text(out, "]]></script>\n</svg>\n");
	return drawing.scratch.error;
}
