/* The text of perf script as a recording. */
#include "formats/import.h"

#include <sys/mman.h>

#include "base/text/units.h"
#include "event/generic.h"
#include "formats/perfdata_builder.h"
#include "formats/script/places.h"
#include "machine/dso.h"
#include "tracker/chain.h"

enum { MAX_EVENTS = 4096, MAX_EVENT_NAME = 255 };

struct translation {
	struct wm_perfdata_builder builder;
	struct wm_script_samples samples;
	struct wm_script_places places;
	wm_u32_vec events; /* by the text's event: 1 + the recording's, or 0 */
	bool has_times;
	bool has_ids;
	uint64_t total;

	struct wm_strings comms;
	WM_TABLE(struct thread {
		int32_t key;
		int32_t pid;
		uint32_t comm;
		uint32_t life; /* new for a tid in another process; 0 before any sample */
	}) threads;
	uint32_t lives;
	WM_TABLE(struct mapping {
		struct mapping_key {
			uint32_t life;
			uint32_t object;
		} key;
	}) mappings;
};

static void translation_free(struct translation *translation)
{
	wm_builder_free(&translation->builder);
	wm_script_samples_free(&translation->samples);
	wm_script_places_free(&translation->places);
	wm_vec_free(&translation->events);
	wm_strings_free(&translation->comms);
	wm_table_free(&translation->threads);
	wm_table_free(&translation->mappings);
}

bool wm_looks_script(struct wm_bytes preview)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	WM_CLEANUP(wm_script_samples_free) struct wm_script_samples samples = {};
	struct wm_bytes text = wm_text_of_file(preview, &storage);

	if (wm_script_samples_parse(&samples, text, NULL) < 0)
		return false;
	/* A header can be longer than the preview. */
	if (!samples.known_lines)
		return !samples.skipped && wm_text_has(text, "# ========");
	return samples.known_lines >= samples.skipped;
}

static int earlier_first(const void *left, const void *right)
{
	const struct wm_script_sample *a = left, *b = right;

	return WM_COMPARE(a->time, b->time) ?: WM_COMPARE(a->line, b->line);
}

/* What is not like the rest is a message, or the remains of a sample that was cut through. */
static void keep_best_kind(struct wm_script_samples *samples)
{
	enum wm_script_kind best = WM_SCRIPT_TIMED;

	while (best && !samples->counts[best])
		best--;
	wm_vec_each(sample, &samples->all)
		if (sample->kind != best)
			wm_script_samples_skip(samples, sample->line);
	wm_vec_keep(sample, &samples->all, sample->kind == best);
}

/* Without inlined calls, and waymark's mark of a cut. */
static size_t count_addresses(const struct wm_script_samples *samples,
			      const struct wm_script_sample *sample)
{
	size_t count = 0;

	for (size_t i = sample->first_call; i < sample->first_call + sample->depth; i++)
		count += samples->frames.items[samples->calls.items[i].frame].printed.object.size >
			 0;
	return count;
}

static void survey(struct translation *translation)
{
	struct wm_script_samples *samples = &translation->samples;
	bool in_order = true;

	keep_best_kind(samples);
	translation->has_times = samples->counts[WM_SCRIPT_TIMED];
	translation->has_ids = translation->places.has_kernel_limit = true;
	wm_vec_each(sample, &samples->all) {
		/* If one name has no number after it, the others' numbers are part of theirs. */
		translation->has_ids &= sample->has_ids;
		in_order &= sample == samples->all.items || sample[-1].time <= sample->time;
		if (sample->depth > WM_KERNEL_MAX_STACK &&
		    count_addresses(samples, sample) > WM_KERNEL_MAX_STACK)
			translation->places.has_kernel_limit = false;
	}
	if (!in_order)
		wm_vec_sort(&samples->all, earlier_first);
}

/* Without periods, not even a clock's samples say how much time they stand for. */
static struct wm_attr attr_of(const char *name, struct wm_script_event_key key)
{
	struct wm_attr attr = {};
	char base[MAX_EVENT_NAME + 1];

	wm_copy_text(base, sizeof(base), name);
	base[strcspn(base, ":/")] = '\0';
	if (!key.has_period || !wm_generic_event_find(base, &attr) ||
	    !(wm_attr_is_clock(&attr) || wm_is_generic_hardware(&attr)))
		attr = (struct wm_attr){ .type = WM_TYPE_RAW, .config = key.name };
	attr.sample_period = 1;
	attr.sample_type = key.has_cpu ? WM_SAMPLE_CPU : 0;
	attr.sample_max_stack = WM_UNWOUND_CHAINS;
	return attr;
}

/* Returns the recording's event. */
static int event_of(struct translation *translation, uint32_t id, struct wm_error *err)
{
	if (!wm_vec_extend_to(&translation->events, (size_t)id + 1))
		return -ENOMEM;
	if (translation->events.items[id])
		return (int)translation->events.items[id] - 1;
	if (translation->builder.header.events.count == MAX_EVENTS)
		return wm_fail(err, E2BIG, "it has over %d events", MAX_EVENTS);

	struct wm_script_event_key key = translation->samples.events.items[id].key;
	const char *printed = translation->samples.event_names.all.items[key.name];
	char name[MAX_EVENT_NAME + 1];

	wm_copy_text(name, sizeof(name), printed[0] ? printed : "samples");

	struct wm_attr attr = attr_of(name, key);

	attr.sample_type |= translation->has_times ? WM_SAMPLE_TIME : 0;

	int event = wm_builder_event(&translation->builder, attr, name);

	translation->events.items[id] = (uint32_t)WM_MAX(event + 1, 0);
	return event;
}

/* Gives the sample its ids, and the thread its name. NULL when memory runs out. */
static const struct thread *enter_thread(struct translation *translation,
					 const struct wm_script_sample *sample, uint32_t event,
					 struct wm_sample *common)
{
	size_t size = translation->has_ids ? sample->comm_size : sample->comm_and_ids_size;
	const char *name = size ? (const char *)sample->comm : "";
	uint32_t comm = wm_strings_id(&translation->comms, name, size);

	common->tid = translation->has_ids ? sample->tid : -1;
	common->pid = translation->has_ids ? sample->pid : -1;

	struct thread *thread = wm_table_put(&translation->threads, &common->tid);

	if (!thread || comm == WM_NONE)
		return NULL;

	/* The kernel gives -1 for the pid of a task that is nearly gone. */
	bool is_new = !thread->life || (common->pid != thread->pid && common->pid != -1);
	bool is_renamed = is_new || thread->comm != comm;

	if (is_new)
		*thread = (struct thread){ common->tid, common->pid, .life = ++translation->lives };
	thread->comm = comm;
	if (is_renamed && (size || !translation->has_ids))
		wm_builder_add(
			&translation->builder, event,
			(struct wm_record){ { WM_RECORD_COMM },
					    *common,
					    .comm = { common->pid, common->tid,
						      size ? translation->comms.all.items[comm]
							   : WM_NO_THREAD_NAME } });
	return thread;
}

static bool map_objects(struct translation *translation, const struct thread *thread,
			uint32_t event, const struct wm_sample *common)
{
	struct mapping_key key = { thread->life, WM_SCRIPT_KERNEL };

	wm_vec_each(address, &translation->places.chain) {
		uint32_t object = wm_script_object_at(&translation->places, *address);
		size_t known = translation->mappings.count;

		if (object == key.object || object == WM_SCRIPT_KERNEL)
			continue;
		key.object = object;
		if (!wm_table_put(&translation->mappings, &key))
			return false;
		if (translation->mappings.count == known)
			continue;

		struct wm_mmap map = { common->pid,
				       common->tid,
				       (uint64_t)object << WM_SCRIPT_OBJECT_BITS,
				       WM_BIT(WM_SCRIPT_OBJECT_BITS),
				       .prot = PROT_READ | PROT_EXEC | WM_PROT_NAMES_ONLY,
				       .path = translation->places.objects.all.items[object] };

		wm_builder_add(&translation->builder, event,
			       (struct wm_record){ { WM_RECORD_MMAP2 }, *common, .mmap = map });
	}
	return true;
}

static int add_sample(struct translation *translation, const struct wm_script_sample *sample,
		      struct wm_error *err)
{
	/* A time of 0 would pass for none. */
	struct wm_record record = { { WM_RECORD_SAMPLE },
				    { .time = translation->has_times ? sample->time ?: 1 : 0,
				      .cpu = sample->cpu } };
	const wm_u64_vec *chain = &translation->places.chain;
	int event = event_of(translation, sample->event, err);
	int rc = event < 0 ? event : wm_script_places_chain(&translation->places, sample, err);

	if (rc < 0)
		return rc;
	if (__builtin_add_overflow(translation->total, sample->period, &translation->total))
		return wm_fail(err, EOVERFLOW, "its periods add up to more than 64 bits hold");

	const struct thread *thread =
		enter_thread(translation, sample, (uint32_t)event, &record.sample);

	if (!thread || !map_objects(translation, thread, (uint32_t)event, &record.sample))
		return -ENOMEM;
	record.sample.period = sample->period;
	record.sample.callchain = (struct wm_words){ chain->items, chain->count };
	wm_header_cover(&translation->builder.header, (uint32_t)event, &record);
	wm_builder_add(&translation->builder, (uint32_t)event, record);
	return 0;
}

static int finish(struct translation *translation, const struct wm_import *import,
		  struct wm_error *err)
{
	const struct wm_script_samples *samples = &translation->samples;

	if (!samples->all.count)
		return wm_fail(err, ENODATA, "it is text from perf, but has no samples");
	if (samples->skipped)
		wm_warn(import->warnings,
			"%s: skipped %s line%s without a sample, first at line %zu", import->name,
			wm_count_text(samples->skipped).text, wm_plural(samples->skipped),
			samples->first_skipped);
	if (translation->places.too_deep)
		wm_warn(import->warnings, "%s: stacks were cut to their innermost %d frames",
			import->name, WM_BUILDER_MAX_DEPTH);
	return wm_script_places_embed(&translation->places, &translation->builder.names)
		       ?: wm_builder_write(&translation->builder, import->fd);
}

int wm_import_script(const struct wm_import *import, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out storage = WM_OUT_MEMORY;
	WM_CLEANUP(translation_free)
	struct translation translation = { WM_BUILDER, .places = { &translation.samples } };
	struct wm_bytes text = wm_text_of_file(import->source, &storage);

	if (storage.error)
		return wm_error_prefix(err, storage.error, "cannot read it as UTF-16");

	int rc = wm_script_samples_parse(&translation.samples, text, &translation.builder.header);

	survey(&translation);
	wm_vec_each(sample, &translation.samples.all)
		rc = rc ?: add_sample(&translation, sample, err);
	return rc < 0 ? rc : finish(&translation, import, err);
}
