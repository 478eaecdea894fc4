#include "perfdata/layout/tracing.h"

#include <errno.h>

#include "base/cursor.h"
#include "base/strings.h"

enum { MAX_NAME = 512 };

static int take_format(struct wm_tracing *tracing, struct wm_cursor *cur, const char *system,
		       struct wm_arena *arena)
{
	struct wm_cursor part = wm_cursor_part(cur, wm_cursor_u64(cur));
	const char *text = wm_arena_copy(arena, part.at, part.left);

	if (!text)
		return -ENOMEM;

	const char *id = strstr(text, "\nID: ");

	if (!wm_starts_with(text, "name: ") || !id)
		return 0;

	uint64_t key = strtoull(id + strlen("\nID: "), NULL, 10);
	const char *name = text + strlen("name: ");
	int length = (int)WM_MIN(strcspn(name, "\n"), (size_t)MAX_NAME);

	name = wm_arena_printf(arena, "%.*s:%.*s", MAX_NAME, system, length, name);
	struct wm_trace_format *format = name ? wm_table_put(&tracing->formats, &key) : NULL;

	if (!format)
		return -ENOMEM;
	*format = (struct wm_trace_format){ key, system, name, text };
	return 0;
}

static int take_system(struct wm_tracing *tracing, struct wm_cursor *cur, const char *system,
		       struct wm_arena *arena)
{
	int rc = 0;

	for (uint32_t left = wm_cursor_u32(cur); left > 0 && rc == 0 && !cur->overrun; left--)
		rc = take_format(tracing, cur, system, arena);
	return rc;
}

static void take_preamble(struct wm_tracing *tracing, struct wm_cursor *cur)
{
	const void *magic = wm_cursor_take(cur, strlen(WM_TRACING_MAGIC));

	if (magic && memcmp(magic, WM_TRACING_MAGIC, strlen(WM_TRACING_MAGIC)) != 0)
		wm_cursor_fail(cur);
	wm_cursor_string(cur); /* the version */
	cur->swap = tracing->big_endian = wm_cursor_u8(cur);
	tracing->long_size = wm_cursor_u8(cur);
	wm_cursor_u32(cur); /* the page size */
	/* Two descriptions of ftrace's own ring, each with a title. */
	for (int i = 0; i < 2; i++) {
		wm_cursor_string(cur);
		wm_cursor_take(cur, wm_cursor_u64(cur));
	}
}

int wm_tracing_decode(struct wm_tracing *tracing, struct wm_bytes section, struct wm_arena *arena)
{
	struct wm_cursor cur = wm_cursor_over(section.data, section.size, false);

	take_preamble(tracing, &cur);
	int rc = take_system(tracing, &cur, "ftrace", arena);

	for (uint32_t left = wm_cursor_u32(&cur); left > 0 && rc == 0 && !cur.overrun; left--)
		rc = take_system(tracing, &cur, wm_cursor_string(&cur), arena);
	if (rc < 0 || cur.overrun)
		return rc < 0 ? rc : -EBADMSG;
	wm_cursor_take(&cur, wm_cursor_u32(&cur)); /* kallsyms, which perf leaves empty */

	struct wm_cursor strings = wm_cursor_part(&cur, wm_cursor_u32(&cur));

	tracing->strings = wm_arena_copy(arena, strings.at, strings.left);
	return tracing->strings ? 0 : -ENOMEM;
}
