/*
 * An object's unwind tables, as the heap library reads them. The same bytes are taken for heap
 * payloads too, each after its length and its time, on their way into a file.
 */
#include "../tests/unit/heap_replay.h"
#include "heap/frame_rule.c" // NOLINT(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct wm_cursor cur = wm_cursor_over(data, size, false);
	WM_CLEANUP(replay_free) struct replay replay;

	for (uintptr_t at = 0; at < 256; at += 17)
		wm_frame_rule_find((struct wm_bytes){ data, size }, (uintptr_t)data,
				   (uintptr_t)data + at);
	replay_begin(&replay, size % 2);
	while (cur.left) {
		uint8_t length = wm_cursor_u8(&cur);
		uint64_t time = wm_cursor_varint(&cur);
		struct wm_cursor part = wm_cursor_part(&cur, length);

		replay_take(&replay, (struct wm_bytes){ part.at, part.left }, time);
		replay_until(&replay, time, length % 2);
	}
	replay_until(&replay, UINT64_MAX, false);
	return 0;
}
