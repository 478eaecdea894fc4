/* SerenityOS's perfcore: a list of events in the order of time, with addresses and no names. */
#include "base/text/units.h"
#include "formats/export.h"
#include "formats/perfcore/heap.h"
#include "formats/perfcore/writer.h"
#include "profile/threads/follow.h"

struct stack {
	uint64_t addresses[WM_PERFCORE_MAX_FRAMES];
	size_t count;
};

/* How long an exit waits for late samples of its process. */
#define LONGEST_AFTERLIFE (50 * WM_MS)

struct exporter {
	struct wm_perfcore_writer writer;
	uint32_t sampled_event; /* WM_NONE until the first sample */
	uint64_t samples;
	/* A signpost comes later than the record that holds its addresses. */
	WM_TABLE(struct mark_stack {
		struct mark_key {
			int32_t pid;
			uint32_t stack;
		} key;
		struct stack stack;
	}) mark_stacks;
	WM_TABLE(struct open_span {
		struct wm_span_key key;
		uint64_t argument;
	}) open_spans;
	wm_perfcore_blocks blocks;
	WM_TABLE(struct numbered_stack {
		uint64_t key;
		struct stack stack;
	}) numbered_stacks;
	/* Of the latest batches, whose threads' items are to be merged by time. */
	WM_VEC(struct heap_event {
		struct wm_heap_item block;
		struct wm_perfcore_task task;
	}) heap_events;
	struct stack allocating; /* of the one among them that has no number */
};

static void exporter_free(struct exporter *exporter)
{
	wm_table_free(&exporter->mark_stacks);
	wm_table_free(&exporter->open_spans);
	wm_table_free(&exporter->blocks);
	wm_table_free(&exporter->numbered_stacks);
	wm_vec_free(&exporter->heap_events);
	wm_table_free(&exporter->writer.processes);
	wm_table_free(&exporter->writer.exits);
	wm_table_free(&exporter->writer.threads);
	wm_strings_free(&exporter->writer.strings);
	wm_out_free(&exporter->writer.scratch);
	wm_vec_free(&exporter->writer.warned_of);
}

/* One that is cut ends with 0. */
static void take_stack(struct exporter *exporter, const struct wm_item *item, struct stack *stack)
{
	const struct wm_record *record = &item->entry.record;
	struct wm_chain chain;

	wm_chain_parse(record->sample.callchain, wm_record_mode(record), 0, &chain);

	/* As in a profile's stacks, the ip is the leaf, in place of a first address of its mode. */
	bool has_ip = record->sample.ip, too_deep = false;
	size_t replaced =
		has_ip && chain.part_count && chain.parts[0].mode == wm_record_mode(record);

	stack->addresses[0] = record->sample.ip;
	stack->count = has_ip;
	for (size_t i = 0; i < chain.part_count; i++) {
		for (size_t j = i ? 0 : replaced; j < chain.parts[i].count; j++) {
			too_deep = stack->count == WM_PERFCORE_MAX_FRAMES - 1;
			if (!too_deep)
				stack->addresses[stack->count++] = chain.parts[i].addresses[j];
		}
	}
	if (item->cut || too_deep) {
		do
			stack->addresses[stack->count++] = 0;
		while (stack->count <= WM_PERFCORE_FEWEST_FRAMES);
	}
	exporter->writer.too_deep += too_deep;
}

static void end_with(struct exporter *exporter, uint64_t lost, struct stack stack)
{
	while (stack.count < WM_PERFCORE_FEWEST_FRAMES)
		stack.addresses[stack.count++] = 0;
	wm_perfcore_end(&exporter->writer, lost, (struct wm_words){ stack.addresses, stack.count });
}

static struct wm_perfcore_task task_of(const struct wm_item *item)
{
	return (struct wm_perfcore_task){ item->thread->pid, item->thread->key,
					  item->thread->name };
}

static void advance(struct wm_perfcore_writer *writer, uint64_t time)
{
	writer->time = WM_MAX(writer->time, time);
}

/* A span's end repeats its beginning's, by which a reader can pair them. */
static uint64_t argument_of(struct exporter *exporter, int32_t pid,
			    const struct wm_signpost *signpost)
{
	struct wm_span_key key = { signpost->span, pid };
	uint64_t argument = signpost->args[0];
	struct open_span *open;

	if (signpost->kind == WM_SIGNPOST_BEGIN) {
		if ((open = wm_table_put(&exporter->open_spans, &key)))
			open->argument = argument;
		exporter->writer.failed |= !open;
	} else if (signpost->kind == WM_SIGNPOST_END &&
		   (open = wm_table_get(&exporter->open_spans, &key))) {
		argument = open->argument;
		wm_table_remove(&exporter->open_spans, open);
	}
	return argument;
}

static void write_signpost(struct exporter *exporter, const struct wm_emitted_signpost *emitted)
{
	struct wm_perfcore_writer *writer = &exporter->writer;
	const struct wm_signposts *signposts = wm_profile_signposts(writer->profile);
	const struct wm_signpost *signpost = &emitted->signpost;
	const struct wm_emitter_key *emitter = wm_signposts_emitter(signposts, emitted->emitter);
	struct mark_key key = { emitter->pid, emitted->stack };
	const struct mark_stack *known = wm_table_get(&exporter->mark_stacks, &key);

	if (signpost->kind == WM_SIGNPOST_DROPPED)
		return;
	advance(writer, signpost->time);
	wm_perfcore_begin(writer, "signpost",
			  (struct wm_perfcore_task){ emitter->pid,
						     emitter->tid < 0 ? emitter->pid : emitter->tid,
						     emitter->comm });
	writer->scratch.size = 0;
	wm_out_printf(&writer->scratch, "%s%s", wm_signposts_site(signposts, signpost->site)->name,
		      signpost->kind == WM_SIGNPOST_END ? " (end)" : "");
	wm_perfcore_put_string(writer, "arg1", wm_out_string(&writer->scratch));
	if (signpost->kind == WM_SIGNPOST_COUNTER)
		wm_json_i64(&writer->json, "arg2", (int64_t)signpost->args[0]);
	else
		wm_json_u64(&writer->json, "arg2", argument_of(exporter, emitter->pid, signpost));
	end_with(exporter, 0, known ? known->stack : (struct stack){});
}

static void write_signposts(struct exporter *exporter, uint64_t until)
{
	for (struct wm_emitted_signpost emitted;
	     wm_profile_next_signpost(exporter->writer.profile, until, &emitted);)
		write_signpost(exporter, &emitted);
}

static void keep_mark_stack(struct exporter *exporter, const struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;

	if (item->stack == WM_EMPTY_STACK ||
	    wm_payload_of(sample->raw).kind != WM_PAYLOAD_SIGNPOSTS)
		return;

	struct mark_key key = { sample->pid, item->stack };
	struct mark_stack *kept = wm_table_put(&exporter->mark_stacks, &key);

	if (kept)
		take_stack(exporter, item, &kept->stack);
	else
		exporter->writer.failed = true;
}

/* A sampled block has the size that it stands for, so that sums are right. */
static void write_block(struct exporter *exporter, const struct heap_event *event, bool allocates)
{
	struct wm_perfcore_writer *writer = &exporter->writer;
	const struct wm_heap_item *block = &event->block;
	const struct numbered_stack *numbered =
		block->is_numbered ? wm_table_get(&exporter->numbered_stacks, &block->stack) : NULL;
	struct stack stack = {};

	if (wm_perfcore_begin_unloadable(writer, allocates ? "malloc" : "free", event->task) !=
	    WM_PERFCORE_BEGUN)
		return;
	wm_json_u64(&writer->json, "ptr", block->address);
	if (allocates) {
		wm_json_u64(&writer->json, "size", wm_bytes_sampled(block->size, block->interval));
		stack = numbered             ? numbered->stack
			: block->is_numbered ? stack
					     : exporter->allocating;
	}
	end_with(exporter, 0, stack);
}

static int earliest_first(const void *left, const void *right)
{
	const struct heap_event *a = left, *b = right;

	return WM_COMPARE(a->block.time, b->block.time);
}

static void write_heap_events(struct exporter *exporter)
{
	wm_vec_sort(&exporter->heap_events, earliest_first);
	wm_vec_each(each, &exporter->heap_events) {
		int events =
			wm_perfcore_heap_events(&exporter->blocks, each->task.pid, &each->block);

		exporter->writer.failed |= events < 0;
		for (int event = 1; event <= events; event *= 2)
			if (events & event)
				write_block(exporter, each, event == WM_PERFCORE_MALLOC);
	}
	exporter->heap_events.count = 0;
}

static void keep_numbered_stack(struct exporter *exporter, const struct wm_item *item,
				uint64_t number)
{
	struct numbered_stack *kept = wm_table_put(&exporter->numbered_stacks, &number);

	if (kept)
		take_stack(exporter, item, &kept->stack);
	else
		exporter->writer.failed = true;
}

static void take_heap(struct exporter *exporter, const struct wm_item *item)
{
	const struct wm_sample *sample = &item->entry.record.sample;
	struct wm_payload payload = wm_payload_of(sample->raw);
	struct heap_event event = { .task = task_of(item) };
	const struct wm_heap_item *block = &event.block;

	event.task.tid = sample->tid < 0 ? event.task.tid : sample->tid;
	while (wm_is_readable_heap(payload) && wm_heap_decode(&payload.body, &event.block) > 0) {
		bool allocates = block->kind == WM_HEAP_ALLOCATED;

		if (block->kind == WM_HEAP_STACK)
			keep_numbered_stack(exporter, item, block->stack);
		else if (!allocates ||
			 wm_profile_takes_at(exporter->writer.profile, item, block->time))
			exporter->writer.failed |= !wm_vec_push(&exporter->heap_events, event);
		if (allocates && !block->is_numbered) {
			take_stack(exporter, item, &exporter->allocating);
			write_heap_events(exporter);
		}
	}
}

/* Batches that overlap in time follow each other closely. */
static bool continues_heap_events(const struct exporter *exporter, const struct wm_record *record)
{
	return exporter->heap_events.count && record->header.type == WM_RECORD_SAMPLE &&
	       wm_is_readable_heap(wm_payload_of(record->sample.raw)) &&
	       record->sample.time < exporter->heap_events.items[0].block.time + 10 * WM_MS;
}

/* The format has one kind of sample: CPU time if that was recorded, else what comes first. */
static bool takes_as_sample(struct exporter *exporter, uint32_t event)
{
	const struct wm_profile *profile = exporter->writer.profile;

	if (exporter->sampled_event == WM_NONE)
		exporter->sampled_event = wm_profile_cpu_event(profile);
	if (exporter->sampled_event == WM_NONE)
		exporter->sampled_event = event;
	if (event != exporter->sampled_event)
		wm_warn(wm_profile_warnings(profile),
			"perfcore has no type for %s; --event makes that the one that is sampled",
			wm_profile_header(profile)->events.items[event].name);
	return event == exporter->sampled_event;
}

static void write_sample(struct exporter *exporter, const struct wm_item *item)
{
	struct wm_perfcore_writer *writer = &exporter->writer;
	const struct wm_event *event =
		&wm_profile_header(writer->profile)->events.items[item->event];
	uint64_t lost = 0;
	struct stack stack;

	if (wm_perfcore_begin_file_use(writer, item, task_of(item))) {
		take_stack(exporter, item, &stack);
		end_with(exporter, 0, stack);
	}

	enum wm_perfcore_fate fate = wm_perfcore_begin_occurrence(writer, item, task_of(item));

	if (fate == WM_PERFCORE_NO_SUCH_TYPE && takes_as_sample(exporter, item->event)) {
		wm_perfcore_begin(writer, "sample", task_of(item));
		if (!wm_attr_is_clock(&event->attr))
			wm_json_string(&writer->json, "event", event->name);
		wm_json_u64(&writer->json, "period", item->weight);
		/* The first sample never tells of losses. */
		lost = exporter->samples++ ? writer->lost : 0;
		writer->lost -= lost;
	} else if (fate != WM_PERFCORE_BEGUN) {
		return;
	}
	take_stack(exporter, item, &stack);
	end_with(exporter, lost, stack);
}

static void write_switch(struct exporter *exporter, const struct wm_item *item)
{
	const struct wm_record *record = &item->entry.record;
	bool names_next = record->header.type == WM_RECORD_SWITCH_CPU_WIDE;
	struct wm_perfcore_writer *writer = &exporter->writer;

	if (!(record->header.misc & WM_MISC_SWITCH_OUT) || !item->thread ||
	    !wm_profile_takes_record(writer->profile, item))
		return;
	wm_perfcore_begin_switch(writer, task_of(item), names_next ? record->thread.pid : 0,
				 names_next ? record->thread.tid : 0);
	wm_perfcore_end(writer, 0, (struct wm_words){});
}

static void write_item(struct exporter *exporter, const struct wm_item *item)
{
	const struct wm_record *record = &item->entry.record;
	struct wm_profile *profile = exporter->writer.profile;
	uint32_t type = record->header.type;

	if (item->is_sample &&
	    wm_event_is_off_cpu(&wm_profile_header(profile)->events.items[item->event]))
		return;
	if (!continues_heap_events(exporter, record))
		write_heap_events(exporter);
	if (type == WM_RECORD_SAMPLE && !item->is_sample)
		keep_mark_stack(exporter, item);
	write_signposts(exporter, record->sample.time);
	wm_perfcore_tell_of_exits(&exporter->writer,
				  record->sample.time -
					  WM_MIN(record->sample.time, LONGEST_AFTERLIFE));
	advance(&exporter->writer, record->sample.time);
	if (item->is_sample)
		write_sample(exporter, item);
	else if (type == WM_RECORD_SAMPLE)
		take_heap(exporter, item);
	else if (!wm_is_switch(record->header))
		wm_perfcore_follow(&exporter->writer, item);
	else if (exporter->writer.types == WM_PERFCORE_ALL)
		write_switch(exporter, item);
}

void wm_export_perfcore_prepare(struct wm_profile_options *options)
{
	options->unfiltered_records = options->payloads = true;
	options->signposts = WM_SIGNPOSTS_STREAM;
}

int wm_export_perfcore_of(struct wm_profile *profile, enum wm_perfcore_types types,
			  struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(exporter_free)
	struct exporter exporter = { { profile, { out }, .scratch = WM_OUT_MEMORY, .types = types },
				     WM_NONE };
	struct wm_perfcore_writer *writer = &exporter.writer;
	const struct wm_item *item;
	int rc = wm_export_need_times(profile, err);

	if (rc < 0)
		return rc;
	wm_json_begin_object(&writer->json, NULL);
	wm_json_begin_array(&writer->json, "events");
	while (!out->error && (rc = wm_profile_next(profile, &item, err)) > 0)
		write_item(&exporter, item);
	if (rc < 0)
		return rc;
	write_heap_events(&exporter);
	write_signposts(&exporter, UINT64_MAX);
	wm_perfcore_tell_of_exits(writer, UINT64_MAX);
	wm_json_end_array(&writer->json);
	wm_json_begin_array(&writer->json, "strings");
	wm_vec_each(text, &writer->strings.all)
		wm_json_string(&writer->json, NULL, *text);
	wm_json_end_array(&writer->json);
	wm_json_end_object(&writer->json);
	if (writer->too_deep)
		wm_warn(wm_profile_warnings(profile),
			"%s stacks were cut, since perfcore holds only %d frames",
			wm_count_text(writer->too_deep).text, WM_PERFCORE_MAX_FRAMES);
	return writer->failed ? -ENOMEM : writer->scratch.error;
}

int wm_export_perfcore(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	return wm_export_perfcore_of(profile, WM_PERFCORE_BUT_SWITCHES, out, err);
}
