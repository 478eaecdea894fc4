#include "record/output/flight_window.h"

static void drop_oldest(struct wm_flight_window *window)
{
	wm_out_free(&window->segments.items[0].prologue);
	wm_out_free(&window->segments.items[0].records);
	wm_vec_erase(&window->segments, 0, 1);
}

void wm_window_free(struct wm_flight_window *window)
{
	while (window->segments.count)
		drop_oldest(window);
	wm_vec_free(&window->segments);
}

struct wm_window_segment *wm_window_extend(struct wm_flight_window *window, uint64_t begin)
{
	struct wm_window_segment segment = { begin, .prologue = WM_OUT_MEMORY,
					     .records = WM_OUT_MEMORY };

	return wm_vec_push(&window->segments, segment) ? wm_vec_last(&window->segments) : NULL;
}

static size_t size_of(const struct wm_flight_window *window)
{
	size_t size = 0;

	wm_vec_each(segment, &window->segments)
		size += segment->prologue.size + segment->records.size;
	return size;
}

void wm_window_trim(struct wm_flight_window *window, uint64_t time)
{
	while (window->segments.count > 1 && window->segments.items[1].begin <= time)
		drop_oldest(window);
	while (window->segments.count > 1 && size_of(window) > WM_MAX_WINDOW_SIZE) {
		window->was_full = true;
		drop_oldest(window);
	}
}

/* In rounds, so that a reader need not hold it all. */
static void write_records(struct wm_writer *writer, struct wm_bytes records)
{
	for (size_t start = 0, end = 0; start < records.size; start = end) {
		while (end < records.size && end - start < WM_MIB(1))
			end += wm_header_at(records.data + end).size;
		wm_writer_add_bytes(writer, (struct wm_bytes){ records.data + start, end - start });
		wm_writer_end_round(writer);
	}
}

int wm_window_write(const struct wm_flight_window *window, struct wm_writer *writer,
		    struct wm_header *header)
{
	header->start_time = 0;
	wm_writer_add_bytes(writer, wm_out_contents(&window->segments.items[0].prologue));
	wm_vec_each(segment, &window->segments) {
		write_records(writer, wm_out_contents(&segment->records));
		if (!header->start_time)
			header->start_time = segment->start_time;
	}
	return wm_writer_flush(writer);
}
