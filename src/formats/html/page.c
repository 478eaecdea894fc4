#include "formats/html/page.h"

static void numbering_free(struct wm_numbering *numbering)
{
	wm_vec_free(&numbering->number_of);
	wm_vec_free(&numbering->ids);
}

void wm_page_free(struct wm_page *page)
{
	wm_timeline_free(&page->timeline);
	wm_out_free(&page->text);
	wm_out_free(&page->columns);
	numbering_free(&page->threads);
	numbering_free(&page->processes);
	numbering_free(&page->stacks);
	numbering_free(&page->locations);
	wm_table_free(&page->wakers);
	wm_table_free(&page->functions);
	wm_table_free(&page->binaries);
	wm_table_free(&page->files);
	wm_table_free(&page->span_names);
	wm_table_free(&page->labels);
}

static bool is_numbered(const struct wm_numbering *numbering, uint32_t id)
{
	return id < numbering->number_of.count && numbering->number_of.items[id];
}

int64_t wm_page_number(struct wm_page *page, struct wm_numbering *numbering, uint32_t id)
{
	if (id == WM_NONE)
		return -1;
	if (is_numbered(numbering, id))
		return numbering->number_of.items[id] - 1;
	if (!wm_vec_extend_to(&numbering->number_of, (size_t)id + 1) ||
	    !wm_vec_push(&numbering->ids, id)) {
		page->exhausted = true;
		return -1;
	}
	numbering->number_of.items[id] = (uint32_t)numbering->ids.count;
	return (int64_t)numbering->ids.count - 1;
}

int64_t wm_page_stack(struct wm_page *page, uint32_t stack)
{
	WM_AUTO_VEC wm_u32_vec path = {};

	for (uint32_t outer = stack; !is_numbered(&page->stacks, outer) && !page->exhausted;) {
		page->exhausted = !wm_vec_push(&path, outer);
		if (outer == WM_EMPTY_STACK)
			break;
		outer = wm_stack_top(wm_profile_stacks(page->profile), outer).caller;
	}
	while (path.count)
		wm_page_number(page, &page->stacks, path.items[--path.count]);
	return wm_page_number(page, &page->stacks, stack);
}

int64_t wm_page_file(struct wm_page *page, const char *path)
{
	return path ? wm_page_intern(page, files, &path) : -1;
}

uint64_t wm_page_origin(const struct wm_page *page)
{
	return wm_profile_start_time(page->profile) ?: page->timeline.begin;
}

int64_t wm_page_moment(const struct wm_page *page, uint64_t time)
{
	uint64_t origin = wm_page_origin(page);

	return time < origin ? -wm_page_bounded(origin - time) : wm_page_bounded(time - origin);
}

int64_t wm_page_thread(struct wm_page *page, uint32_t track)
{
	if (track == WM_NO_WAKER || wm_waker_is_thread(track))
		return wm_page_number(page, &page->threads, track);
	return -2 - wm_page_intern(page, wakers, &track);
}

int64_t wm_page_emitter(struct wm_page *page, uint32_t emitter, uint64_t time)
{
	return wm_page_thread(page, wm_timeline_thread_of(&page->timeline, emitter, time));
}

/* A value is stored as a varint, with its sign in the lowest bit. */
void wm_page_add_row(struct wm_page_table *table, const int64_t *row)
{
	for (size_t i = 0; i < WM_PAGE_MAX_COLUMNS && table->columns[i].name; i++) {
		struct wm_page_column *column = &table->columns[i];
		uint64_t value = (uint64_t)row[i] - (uint64_t)column->last;

		if (!table->rows)
			column->bytes = WM_OUT_MEMORY;
		if (column->delta)
			column->last = row[i];
		wm_out_varint(&column->bytes, (int64_t)value < 0 ? ~(value << 1) : value << 1);
	}
	table->rows++;
}

void wm_page_add_table(struct wm_page *page, const char *name, struct wm_page_table *table)
{
	struct wm_json *json = &page->json;

	wm_json_begin_object(json, name);
	wm_json_u64(json, "rows", table->rows);
	wm_json_begin_array(json, "columns");
	for (size_t i = 0; i < WM_PAGE_MAX_COLUMNS && table->columns[i].name; i++) {
		struct wm_page_column *column = &table->columns[i];

		wm_json_begin_object(json, NULL);
		wm_json_string(json, "name", column->name);
		wm_json_bool(json, "delta", column->delta);
		wm_json_u64(json, "at", page->columns.size);
		wm_json_end_object(json);
		wm_out_bytes(&page->columns, column->bytes.data, column->bytes.size);
		page->exhausted |= column->bytes.error != 0;
		wm_out_free(&column->bytes);
	}
	wm_json_end_array(json);
	wm_json_end_object(json);
}
