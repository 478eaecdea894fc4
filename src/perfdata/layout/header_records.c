#include "perfdata/layout/header_records.h"

#include <errno.h>

#include "perfdata/layout/features.h"

enum { EVENT_UPDATE_NAME = 2, EVENT_TYPE_NAME_SIZE = 64 };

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
	header->events.items[event].named = true;
	return 0;
}

static int take_update(struct wm_header *header, struct wm_cursor *cur)
{
	uint64_t kind = wm_cursor_u64(cur), id = wm_cursor_u64(cur);

	if (kind != EVENT_UPDATE_NAME)
		return 0;
	return take_name(header, wm_header_event_with_id(header, id), cur);
}

int wm_header_take_event_type(struct wm_header *header, struct wm_cursor *cur)
{
	struct wm_event_kind kind = { WM_TYPE_TRACEPOINT, wm_cursor_u64(cur) };
	struct wm_cursor name =
		wm_cursor_part(cur, WM_MIN(cur->left, (size_t)EVENT_TYPE_NAME_SIZE));

	return wm_header_name_kind(header, kind, (const char *)name.at, name.left);
}

static int take_kallsyms(struct wm_header *header, struct wm_cursor *cur)
{
	struct wm_cursor text = wm_cursor_part(cur, wm_cursor_u32(cur));

	return wm_stored_symbols_add_kallsyms(&header->stored_symbols,
					      (struct wm_bytes){ text.at, text.left });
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

	/* An empty one ends the features. Its number is the first that its writer did not know. */
	if (feature >= WM_FEATURE_BITS || !cur->left)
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

static int take_part(struct wm_header *header, struct wm_cursor *cur)
{
	if (header->split_record.count + cur->left > WM_MAX_BUFFERED_RECORD)
		return -EBADMSG;
	return wm_vec_append(&header->split_record, cur->at, cur->left) ? 0 : -ENOMEM;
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
	case WM_RECORD_HEADER_EVENT_TYPE:
		return wm_header_take_event_type(header, cur);
	case WM_RECORD_SIMPLEPERF_KERNEL_SYMBOL:
		return take_kallsyms(header, cur);
	case WM_RECORD_SIMPLEPERF_SPLIT:
		return take_part(header, cur);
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

	if (type == WM_RECORD_SIMPLEPERF_SPLIT_END) {
		cur = wm_cursor_over(header->split_record.items, header->split_record.count, false);
		header->split_record.count = 0;
		type = cur.left < sizeof(struct wm_record_header) ? 0 : wm_header_at(cur.at).type;
		if (type == WM_RECORD_SIMPLEPERF_SPLIT)
			return -EBADMSG;
	}
	wm_cursor_take(&cur, sizeof(struct wm_record_header));
	int rc = take_body(header, type, &cur);

	return rc == -E2BIG || (rc == 0 && cur.overrun) ? -EBADMSG : rc;
}
