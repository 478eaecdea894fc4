/*
 * Draws a call tree as a flame graph: one SVG file, with callers above their callees. The picture
 * shows without its script, which adds zoom and search (viewer/flame). However large the tree, only
 * its widest frames are kept, and the picture says when some were left out.
 */
#pragma once

#include "base/out.h"
#include "perfdata/payload/activity.h"
#include "profile/call_tree.h"

/* Colours are 0xRRGGBB, and light enough to take dark text. */
struct wm_flame_paint {
	uint32_t colour;
	char note[120]; /* a line for the tooltip; may stay empty */
};

struct wm_flame_legend {
	const char *text;
	uint32_t colour;
};

struct wm_flame {
	/* Finished, with functions among its keys. Contexts are frames if they have a comm. */
	const struct wm_call_tree *tree;
	uint32_t event;    /* of the contexts to draw */
	enum wm_unit unit; /* of the periods */
	const char *title;
	const char *subtitle;
	const struct wm_flame_legend *legend; /* ends with a NULL text; may be NULL */
	/* Called for each node of a function that is drawn. */
	void (*paint)(void *painter, uint32_t node, struct wm_flame_paint *paint);
	void *painter;
};

/* The colour part / 255 of the way from one to another. */
uint32_t wm_flame_blend(uint32_t from, uint32_t to, uint8_t part);

int wm_flame_draw(const struct wm_flame *flame, struct wm_out *out);
