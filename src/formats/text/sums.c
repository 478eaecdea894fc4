#include "formats/text/sums.h"

#include "analysis/sums.h"
#include "formats/import.h"
#include "formats/text/lines.h"
#include "perfdata/payload/sums.h"
#include "symbols/names.h"
#include "tracker/chain.h"

#define USER_BASE WM_BIT(32)
#define KERNEL_BASE (UINT64_MAX << 48)

enum { PID = 1, NAME_SPACING = 2 /* room for a return address */ };

void wm_sums_builder_free(struct wm_sums_builder *sums)
{
	wm_builder_free(&sums->builder);
	wm_strings_free(&sums->threads);
	wm_strings_free(&sums->functions[0]);
	wm_strings_free(&sums->functions[1]);
	wm_vec_free(&sums->frames);
	wm_vec_free(&sums->chain);
}

uint64_t wm_unsampled_ip_ending(struct wm_bytes text)
{
	for (enum wm_unsampled_kind kind = 0; kind < WM_UNSAMPLED_KINDS; kind++)
		if (wm_text_ends(text, wm_unsampled_name(kind)))
			return WM_UNSAMPLED_IP + kind;
	return 0;
}

int wm_sums_add_event(struct wm_sums_builder *sums, const char *name, uint64_t period)
{
	struct wm_attr attr = {
		.type = WM_TYPE_SOFTWARE,
		.config = WM_SW_BPF_OUTPUT,
		.config1 = WM_SUMS_MAGIC,
		.config2 = WM_SUMS_VERSION,
		.sample_period = period,
		.sample_max_stack = WM_UNWOUND_CHAINS,
	};
	struct wm_mmap map = { PID, PID, USER_BASE, UINT64_C(1) << 40,
			       .path = WM_FOLDED_OBJECT_NAME };
	int event = wm_builder_event(&sums->builder, attr, name);

	if (event == 0)
		wm_builder_add(&sums->builder, 0,
			       (struct wm_record){ { WM_RECORD_MMAP }, { PID, PID }, .mmap = map });
	return event;
}

/* Returns the thread's tid. */
static int add_thread(struct wm_sums_builder *sums, struct wm_bytes name)
{
	struct wm_strings *threads = &sums->threads;
	size_t known = threads->all.count;
	uint32_t id = wm_strings_id(threads, (const char *)name.data, name.size);

	if (id == WM_NONE)
		return -ENOMEM;

	int32_t tid = PID + (int32_t)id;

	if (id == known)
		wm_builder_add(&sums->builder, 0,
			       (struct wm_record){ { WM_RECORD_COMM },
						   { PID, tid },
						   .comm = { PID, tid, threads->all.items[id] } });
	return tid;
}

/* Moves the innermost frames that are of one mode, but none before first, to the chain. */
static bool add_part(struct wm_sums_builder *sums, size_t first, bool in_kernel)
{
	for (bool returns = false; sums->frames.count > first; returns = true) {
		struct wm_summed_frame frame = *wm_vec_last(&sums->frames);

		if (in_kernel && !frame.in_kernel)
			break;
		sums->frames.count--;

		uint32_t id = wm_strings_id(&sums->functions[in_kernel],
					    (const char *)frame.name.data, frame.name.size);
		uint64_t address =
			(in_kernel ? KERNEL_BASE : USER_BASE) + (uint64_t)id * NAME_SPACING;

		if (id == WM_NONE ||
		    (!returns &&
		     !wm_vec_push(&sums->chain, in_kernel ? WM_CONTEXT_KERNEL : WM_CONTEXT_USER)) ||
		    !wm_vec_push(&sums->chain, address + returns))
			return false;
	}
	return true;
}

static bool make_chain(struct wm_sums_builder *sums)
{
	size_t depth = sums->frames.count;
	size_t first = depth > 1 && wm_text_is(sums->frames.items[0].name, WM_CUT_NAME);
	uint64_t marker = depth == 1 ? wm_unsampled_ip_ending(sums->frames.items[0].name) : 0;

	sums->chain.count = 0;
	if (marker)
		return wm_vec_push(&sums->chain, WM_CONTEXT_USER) &&
		       wm_vec_push(&sums->chain, marker);
	if (depth - first > WM_BUILDER_MAX_DEPTH) {
		first = depth - WM_BUILDER_MAX_DEPTH;
		sums->too_deep++;
	}
	return add_part(sums, first, true) && add_part(sums, first, false) &&
	       (!first || wm_vec_push(&sums->chain, 0));
}

int wm_sums_add(struct wm_sums_builder *sums, uint32_t event, struct wm_bytes thread,
		uint64_t weight, struct wm_error *err)
{
	int tid = add_thread(sums, thread.size ? thread : wm_text(WM_NO_THREAD_NAME));

	if (__builtin_add_overflow(sums->total, weight, &sums->total))
		return wm_fail(err, EOVERFLOW, "its weights add up to more than 64 bits hold");
	if (tid < 0 || !make_chain(sums))
		return -ENOMEM;

	struct wm_words chain = { sums->chain.items, sums->chain.count };

	sums->frames.count = 0;
	wm_builder_add(&sums->builder, event,
		       (struct wm_record){ { WM_RECORD_SAMPLE },
					   { PID, tid, .period = weight, .callchain = chain } });
	return 0;
}

static void embed(struct wm_embedder *embedder, const char *object, uint64_t first_offset,
		  const struct wm_strings *functions)
{
	struct wm_place place = { .depth = 1 };

	wm_embedder_begin_dso(embedder, &(struct wm_dso_key){ object });
	for (size_t id = 0; id < functions->all.count; id++) {
		place.frames[0].function = functions->all.items[id];
		wm_embedder_add_place(embedder, first_offset + id * NAME_SPACING, 0, &place);
	}
	wm_embedder_end_dso(embedder, NULL);
}

int wm_sums_finish(struct wm_sums_builder *sums, const struct wm_import *import)
{
	struct wm_embedder embedder = WM_EMBEDDER;

	if (sums->too_deep)
		wm_warn(import->warnings, "%s: stacks were cut to their innermost %d frames",
			import->name, WM_BUILDER_MAX_DEPTH);
	embed(&embedder, WM_FOLDED_OBJECT_NAME, 0, &sums->functions[0]);
	embed(&embedder, "[kernel.kallsyms]", KERNEL_BASE, &sums->functions[1]);
	return wm_embedder_finish(&embedder, &sums->builder.names)
		       ?: wm_builder_write(&sums->builder, import->fd);
}
