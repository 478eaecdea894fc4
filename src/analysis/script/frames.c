#include "analysis/script/frames.h"

#include "base/text/escape.h"

/* Together these bound the memory for callers' texts. */
enum { CALLER_TEXTS = 4096, LONGEST_CALLER_TEXT = WM_KIB(4) };

void wm_frame_texts_free(struct wm_frame_texts *texts)
{
	wm_vec_each(caller, &texts->callers)
		wm_out_free(&caller->text);
	wm_vec_free(&texts->callers);
	wm_vec_free(&texts->by_location);
	wm_arena_free(&texts->arena);
}

static void write_frame(const struct wm_frame_texts *texts, uint32_t location,
			const struct wm_frames *frames, uint32_t index, struct wm_out *out)
{
	const struct wm_location_key *key = &wm_profile_location(texts->profile, location)->key;
	const struct wm_frame *frame = &frames->items[index];

	if (texts->fields & WM_FIELD(SYM)) {
		wm_out_char(out, ' ');
		wm_out_plain(out, frame->function);
		if (texts->fields & WM_FIELD(SYMOFF) && frames->known) {
			wm_out_text(out, "+0x");
			wm_out_hex(out, frames->function_offset + key->is_return, 0, ' ');
		}
	}
	if (index > 0) {
		wm_out_text(out, " (inlined)");
	} else if (texts->fields & WM_FIELD(DSO)) {
		wm_out_text(out, " (");
		wm_out_plain(out, wm_profile_dso_at(texts->profile, location)->key.name);
		wm_out_char(out, ')');
	}
}

static void write_source_line(const struct wm_frame *frame, struct wm_out *out)
{
	if (!frame->file)
		return;
	wm_out_text(out, "\n  ");
	wm_out_plain(out, frame->file);
	wm_out_char(out, ':');
	wm_out_decimal(out, frame->line, 0, ' ');
}

static void write_location(const struct wm_frame_texts *texts, uint32_t location,
			   const struct wm_frames *frames, struct wm_out *out)
{
	const struct wm_location_key *key = &wm_profile_location(texts->profile, location)->key;
	uint64_t address = location == WM_CUT_LOCATION ? 0 : key->offset + key->is_return;

	if (texts->on_one_line) {
		write_frame(texts, location, frames, 0, out);
		write_source_line(&frames->items[frames->count - 1], out);
		return;
	}
	for (uint32_t i = frames->count; i-- > 0;) {
		wm_out_char(out, '\t');
		if (texts->fields & WM_FIELD(IP))
			wm_out_hex(out, address, 16, ' ');
		write_frame(texts, location, frames, i, out);
		write_source_line(&frames->items[i], out);
		wm_out_char(out, '\n');
	}
}

static bool make_text(struct wm_frame_texts *texts, uint32_t location)
{
	const struct wm_frames *frames = wm_names_of(wm_profile_names(texts->profile), location);
	WM_AUTO_OUT struct wm_out out = WM_OUT_MEMORY;

	if (!frames || !wm_vec_extend_to(&texts->by_location, (size_t)location + 1))
		return false;
	write_location(texts, location, frames, &out);

	const char *copy =
		wm_arena_copy(&texts->arena, wm_out_string(&out), out.error ? 0 : out.size);

	texts->by_location.items[location] = (struct wm_frame_text){ copy, out.size };
	return copy && !out.error;
}

WM_INLINE int copy_text(struct wm_frame_texts *texts, uint32_t location, struct wm_out *out)
{
	bool made = location < texts->by_location.count && texts->by_location.items[location].start;

	if (wm_unlikely(!made) && !make_text(texts, location))
		return -ENOMEM;

	struct wm_frame_text text = texts->by_location.items[location];

	wm_out_bytes(out, text.start, text.size);
	return 0;
}

int wm_frame_texts_write(struct wm_frame_texts *texts, uint32_t location, struct wm_out *out)
{
	return copy_text(texts, location, out);
}

static int write_each(struct wm_frame_texts *texts, uint32_t stack, uint64_t limit,
		      struct wm_out *out)
{
	int rc = 0;

	for (; stack != WM_EMPTY_STACK && limit > 0 && rc == 0; limit--) {
		struct wm_stack_key top = wm_stack_top(wm_profile_stacks(texts->profile), stack);

		rc = copy_text(texts, top.location, out);
		stack = top.caller;
	}
	return rc;
}

/* Keeps the text, if it is short enough. All of its locations have been written before. */
static int keep_callers(struct wm_frame_texts *texts, struct wm_caller_text *callers)
{
	uint32_t stack = callers->stack;
	size_t size = 0;

	for (uint64_t left = callers->limit; stack != WM_EMPTY_STACK && left > 0; left--) {
		struct wm_stack_key top = wm_stack_top(wm_profile_stacks(texts->profile), stack);

		size += texts->by_location.items[top.location].size;
		if (size >= LONGEST_CALLER_TEXT)
			return 0;
		stack = top.caller;
	}
	callers->text.fd = -1;
	return write_each(texts, callers->stack, callers->limit, &callers->text)
		       ?: callers->text.error;
}

static int write_callers(struct wm_frame_texts *texts, uint32_t stack, uint64_t limit,
			 struct wm_out *out)
{
	enum { SIGHTINGS_TO_KEEP = 3 };

	if (!wm_vec_extend_to(&texts->callers, CALLER_TEXTS))
		return -ENOMEM;

	struct wm_caller_text *callers = &texts->callers.items[stack % CALLER_TEXTS];

	if (callers->stack != stack || callers->limit != limit) {
		callers->stack = stack;
		callers->limit = limit;
		callers->sightings = callers->text.size = 0;
	}
	if (callers->text.size) {
		wm_out_bytes(out, callers->text.data, callers->text.size);
		return 0;
	}

	int rc = write_each(texts, stack, limit, out);

	return rc == 0 && ++callers->sightings == SIGHTINGS_TO_KEEP ? keep_callers(texts, callers)
								    : rc;
}

WM_INLINE void prefetch_text(const char *start, size_t size)
{
	/* The CPU finds the rest of a long one by itself. */
	enum { LINES = 8 };

#pragma GCC unroll 8
	for (size_t i = 0; i < LINES; i++)
		__builtin_prefetch(
			(const char *)((uintptr_t)start + WM_MIN(i * WM_CACHE_LINE, size)));
}

void wm_frame_texts_expect(struct wm_frame_texts *texts, uint32_t stack)
{
	const struct wm_stacks *stacks = wm_profile_stacks(texts->profile);
	struct wm_stack_key top = texts->sooner;

	if (!texts->callers.count)
		return;
	if (top.location < texts->by_location.count) {
		const struct wm_out *callers =
			&texts->callers.items[top.caller % CALLER_TEXTS].text;
		struct wm_frame_text own = texts->by_location.items[top.location];

		__builtin_prefetch(own.start);
		__builtin_prefetch((const char *)((uintptr_t)own.start + own.size));
		prefetch_text(callers->data, callers->size);
	}
	texts->sooner = top = wm_stack_top(stacks, texts->later);
	if (top.location < texts->by_location.count) {
		__builtin_prefetch(&texts->by_location.items[top.location]);
		__builtin_prefetch(&texts->callers.items[top.caller % CALLER_TEXTS].text);
	}
	texts->later = stack;
	__builtin_prefetch(&stacks->all.items[stack]);
}

int wm_frame_texts_write_stack(struct wm_frame_texts *texts, uint32_t stack, uint64_t limit,
			       struct wm_out *out)
{
	if (stack == WM_EMPTY_STACK || !limit)
		return 0;

	struct wm_stack_key top = wm_stack_top(wm_profile_stacks(texts->profile), stack);

	return copy_text(texts, top.location, out)
		       ?: write_callers(texts, top.caller, limit - 1, out);
}
