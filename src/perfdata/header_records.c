#include "perfdata/header_records.h"

#include <errno.h>

#include "perfdata/features.h"

enum { EVENT_UPDATE_NAME = 2 };

static int take_attr(struct wm_header *header, struct wm_cursor *cur)
{
	struct wm_attr attr;

	wm_attr_decode(cur, &attr);
	if (cur->overrun)
		return 0;

	int event = wm_header_add_event(header, &attr, NULL), rc = WM_MIN(event, 0);

	while (rc == 0 && cur->left >= sizeof(uint64_t))
		rc = wm_header_add_id(header, (uint32_t)event, wm_cursor_u64(cur));
	return rc;
}

static int take_name(struct wm_header *header, uint32_t event, struct wm_cursor *cur)
{
	const char *name = wm_cursor_string(cur);

	if (event >= header->events.count || !name[0])
		return 0;
	name = wm_arena_copy(&header->arena, name, strlen(name));
	if (!name)
		return -ENOMEM;
	header->events.items[event].name = name;
	return 0;
}

static int take_update(struct wm_header *header, struct wm_cursor *cur)
{
	uint64_t kind = wm_cursor_u64(cur), id = wm_cursor_u64(cur);

	if (kind != EVENT_UPDATE_NAME)
		return 0;
	return take_name(header, wm_header_event_with_id(header, id), cur);
}

/* simpleperf's ids for events that it opened late. */
static int take_late_ids(struct wm_header *header, struct wm_cursor *cur)
{
	int rc = 0;

	for (uint64_t left = wm_cursor_u64(cur); left > 0 && rc == 0; left--) {
		uint64_t event = wm_cursor_u64(cur), id = wm_cursor_u64(cur);

		if (cur->overrun || event >= header->events.count)
			return -EBADMSG;
		rc = wm_header_add_id(header, (uint32_t)event, id);
	}
	return rc;
}

static int take_feature(struct wm_header *header, struct wm_cursor *cur)
{
	uint64_t feature = wm_cursor_u64(cur);

	/* An empty one with the writer's highest number ends the features. */
	if (feature >= WM_FEATURE_BITS || (!cur->left && !wm_feature_name((uint32_t)feature)))
		return 0;
	return wm_feature_decode(header, (uint32_t)feature,
				 (struct wm_bytes){ cur->at, cur->left });
}

/* perf puts the data after a short record; simpleperf puts them in it, right after their size. */
static int take_tracing_data(struct wm_header *header, struct wm_cursor *cur)
{
	uint32_t size = wm_cursor_u32(cur);

	if (cur->left >= sizeof(uint32_t) && cur->at[0] == 0)
		wm_cursor_u32(cur);
	if (size > cur->left)
		return -EBADMSG;
	return wm_feature_decode(header, WM_FEATURE_TRACING_DATA,
				 (struct wm_bytes){ cur->at, size });
}

static int take_body(struct wm_header *header, uint32_t type, struct wm_cursor *cur)
{
	switch (type) {
	case WM_RECORD_HEADER_ATTR:
		return take_attr(header, cur);
	case WM_RECORD_HEADER_FEATURE:
		return take_feature(header, cur);
	case WM_RECORD_EVENT_UPDATE:
		return take_update(header, cur);
	case WM_RECORD_SIMPLEPERF_EVENT_ID:
		return take_late_ids(header, cur);
	case WM_RECORD_HEADER_TRACING_DATA:
	case WM_RECORD_SIMPLEPERF_TRACING_DATA:
		return take_tracing_data(header, cur);
	default:
		return 0;
	}
}

int wm_header_apply_record(struct wm_header *header, uint32_t type, struct wm_bytes record)
{
	struct wm_cursor cur = wm_cursor_over(record.data, record.size, header->swapped);

	wm_cursor_take(&cur, sizeof(struct wm_record_header));
	int rc = take_body(header, type, &cur);

	return rc == -E2BIG || (rc == 0 && cur.overrun) ? -EBADMSG : rc;
}
