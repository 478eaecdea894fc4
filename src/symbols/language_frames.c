#include "symbols/language_frames.h"

/* A program may make up functions for as long as it runs. */
enum { MOST_FRAMES = 4 << 20, MOST_TEXT = 256 << 20 };

void wm_language_frames_free(struct wm_language_frames *frames)
{
	wm_strings_free(&frames->strings);
	wm_table_free(&frames->all);
}

static const char *keep(struct wm_language_frames *frames, const char *text)
{
	size_t known = frames->strings.all.count;
	const char *kept = wm_strings_intern(&frames->strings, text);

	frames->text_size += frames->strings.all.count > known ? strlen(text) : 0;
	return kept;
}

uint32_t wm_language_frames_add(struct wm_language_frames *frames, struct wm_source_frame frame,
				uint32_t caller)
{
	uint32_t depth = caller ? frames->all.items[caller - 1].depth + 1 : 1;

	if (frames->all.count >= MOST_FRAMES || frames->text_size >= MOST_TEXT)
		return 0;
	if (depth > WM_MAX_INLINES)
		return caller;

	struct wm_language_frame_key key = { keep(frames, frame.function),
					     frame.file && frame.file[0] ? keep(frames, frame.file)
									 : NULL,
					     frame.line, caller };
	struct wm_language_frame *added = key.function ? wm_table_put(&frames->all, &key) : NULL;

	if (!added)
		return 0;
	added->depth = depth;
	return wm_table_id(&frames->all, added) + 1;
}

void wm_language_frames_describe(const struct wm_language_frames *frames, uint64_t number,
				 struct wm_place *place)
{
	place->function_offset = 0;
	place->depth = number - 1 < frames->all.count ? frames->all.items[number - 1].depth : 0;
	for (uint32_t i = place->depth; i-- > 0;) {
		const struct wm_language_frame_key *key = &frames->all.items[number - 1].key;

		place->frames[i] = (struct wm_source_frame){ key->function, key->file, key->line };
		number = key->caller;
	}
}
