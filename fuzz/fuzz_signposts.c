/* Stored signposts: payloads, each after its length, through pairing to the summary of spans. */
#include "analysis/spans/spans.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	WM_CLEANUP(wm_signposts_free)
	struct wm_signposts signposts = { .wanted = WM_SIGNPOSTS_KEEP | WM_SIGNPOSTS_STREAM };
	WM_CLEANUP(wm_span_summary_free) struct wm_span_summary summary = {};
	struct wm_cursor cur = wm_cursor_over(data, size, false);
	uint64_t histogram[WM_LATENCY_BUCKETS], time = 0, given = 0;
	struct wm_emitted_signpost emitted;

	while (cur.left) {
		uint8_t length = wm_cursor_u8(&cur);
		struct wm_cursor part = wm_cursor_part(&cur, length);

		wm_signposts_add(&signposts, wm_payload_of((struct wm_bytes){ part.at, part.left }),
				 (struct wm_emitter_key){ length & 1, length & 3, "thread" },
				 length & 4);
	}
	for (; wm_signposts_next(&signposts, UINT64_MAX, &emitted); given++) {
		if (emitted.signpost.time < time)
			abort();
		time = emitted.signpost.time;
	}
	wm_signposts_finish(&signposts, &(struct wm_filter){}, 0, UINT64_MAX);
	if (given != signposts.total || wm_span_summarise(&signposts, &summary) < 0)
		abort();
	wm_vec_each(stats, &summary.spans) {
		wm_span_histogram(stats, histogram);
		if (wm_span_percentile(stats, 500) > wm_span_percentile(stats, 1000))
			abort();
	}
	return 0;
}
