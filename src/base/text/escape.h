/*
 * Users' text, made safe for where it goes. Names come from untrusted files and may hold anything,
 * invalid UTF-8 included.
 */
#pragma once

#include "base/out.h"

/* For terminals and line formats: controls and invalid bytes become \xNN. */
void wm_out_plain(struct wm_out *out, const char *text);
/* How many terminal columns wm_out_plain would fill. */
size_t wm_plain_width(const char *text);
/* wm_out_plain in at most width columns, with "..." for a middle that is left out. */
size_t wm_out_fitted(struct wm_out *out, const char *text, size_t width);
/* A frame of a folded stack, into a line in memory: wm_out_plain, with ':' for ';'. */
void wm_out_folded(struct wm_out *line, const char *name);

/* A JSON string with its quotes, which is also safe inside an HTML script element. */
void wm_out_json(struct wm_out *out, const char *text);
/* A CSV cell. One that a spreadsheet would run as a formula gets a leading apostrophe. */
void wm_out_csv(struct wm_out *out, const char *text);
/* One word of a shell command, in quotes if it needs them. */
void wm_out_shell(struct wm_out *out, const char *text);
/* XML or HTML, as content or inside a quoted attribute. */
void wm_out_xml(struct wm_out *out, const char *text);
