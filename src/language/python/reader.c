#include "language/python/reader.h"

static bool python_read(void *memory, uint64_t address, void *to, size_t size)
{
	return wm_memory_read(memory, address, to, size);
}

#include "cpython/walk.h"

struct wm_python_reader {
	struct python_walk walk;
};

struct wm_python_reader *wm_python_reader_create(void)
{
	return calloc(1, sizeof(struct wm_python_reader));
}

static struct python_walk *aim(struct wm_python_reader *reader, struct wm_memory *memory,
			       const struct wm_python_layout *layout)
{
	reader->walk.layout = *layout;
	reader->walk.source = memory;
	return &reader->walk;
}

size_t wm_python_agreement(const struct wm_python_reading *reading,
			   const struct wm_python_recollection *last)
{
	size_t shared = 0;

	for (; reading->is_whole && shared < WM_MIN(reading->count, last->count); shared++) {
		const struct wm_python_frame *now =
			&wm_python_frames(reading)[reading->count - 1 - shared];
		const struct wm_python_frame *then = &last->frames[last->count - 1 - shared];

		if (now->code != then->code || now->instruction != then->instruction)
			return 2 * shared + (now->code == then->code);
	}
	return 2 * shared;
}

struct wm_python_reading *wm_python_read(struct wm_python_reader *reader, struct wm_memory *memory,
					 const struct wm_python_layout *layout, uint64_t sought,
					 struct wm_python_recollection *last)
{
	struct python_walk *walk = aim(reader, memory, layout);

	python_read_frames(walk, sought, last->thread);

	/* The innermost that is shared may be new code in the place of old, called from the same
	 * line. */
	size_t count = walk->reading.count, shared = wm_python_agreement(&walk->reading, last) / 2;

	for (size_t depth = 0; depth < count; depth++) {
		struct wm_python_frame *frame = &walk->frames[count - 1 - depth];

		frame->fingerprint = depth + 2 < shared
					     ? last->frames[last->count - 1 - depth].fingerprint
					     : python_fingerprint(walk, frame->code);
	}
	last->thread = count ? walk->thread : 0;
	return &walk->reading;
}

uint32_t wm_python_fingerprint(struct wm_python_reader *reader, struct wm_memory *memory,
			       const struct wm_python_layout *layout, uint64_t code)
{
	return python_fingerprint(aim(reader, memory, layout), code);
}
