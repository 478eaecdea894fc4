/*
 * A merged profile as a perf.data: a record of sums (perfdata/payload/sums.h) for each event,
 * thread name and stack, and an invented address for each frame, which the trailer names. The
 * addresses lie far beyond the end of any real file or kernel, so no tool can give them the names
 * of other code. As in a recording, the frames of tail calls are in no chain: the trailer has them
 * as the path from a caller to its callee.
 */
#include "fleet/merged.h"

#include "formats/perfdata_builder.h"
#include "perfdata/payload/sums.h"
#include "symbols/names.h"
#include "tracker/chain.h"

#define FIRST_ADDRESS WM_BIT(60)
#define OBJECT_SIZE WM_BIT(34)

enum { PID = 1, FRAME_SPACING = 2 /* room for a return address */ };

struct object {
	struct object_key {
		const char *name;
		uint64_t in_kernel;
	} key;
	uint32_t dso; /* its index in the trailer, which has only names to go by */
	wm_u32_vec spots;
};

/*
 * A frame has an address for each run of tail calls that leads to it, so that a call has one path.
 * As in real code, the place where it was interrupted is not the place where it calls.
 */
struct spot {
	struct spot_key {
		uint32_t frame;
		uint32_t after; /* the spot that jumped here, or WM_NONE */
		uint32_t is_interrupted;
	} key;
	uint32_t object; /* WM_NONE for time that was not sampled */
	uint64_t address;
};

struct writing {
	const struct wm_merged *merged;
	struct wm_perfdata_builder builder;
	WM_TABLE(struct object) objects;
	struct wm_strings dsos;
	WM_TABLE(struct spot) spots;
	wm_u32_vec spot_list; /* beside merged's frame_list; WM_NONE for what a call's path holds */
	WM_TABLE(struct call {
		struct call_key {
			uint32_t caller;
			uint32_t callee;
		} key; /* spots with tail calls between them */
	}) calls;
	wm_u32_vec events; /* the builder's, by merged's */
	WM_TABLE(struct thread { const char *key; }) threads;
	wm_u64_vec chain;
};

void wm_merged_free(struct wm_merged *merged)
{
	wm_table_free(&merged->events);
	wm_vec_free(&merged->sums);
	wm_table_free(&merged->stacks);
	wm_table_free(&merged->frames);
	wm_vec_free(&merged->frame_list);
	wm_vec_free(&merged->function_list);
	wm_strings_free(&merged->strings);
}

static void writing_free(struct writing *writing)
{
	wm_builder_free(&writing->builder);
	wm_vec_each(object, &writing->objects)
		wm_vec_free(&object->spots);
	wm_table_free(&writing->objects);
	wm_strings_free(&writing->dsos);
	wm_table_free(&writing->spots);
	wm_vec_free(&writing->spot_list);
	wm_table_free(&writing->calls);
	wm_vec_free(&writing->events);
	wm_table_free(&writing->threads);
	wm_vec_free(&writing->chain);
}

static int add_event(struct wm_perfdata_builder *builder, const struct wm_merged_event *event)
{
	enum wm_op_kind op = wm_fleet_kind_op(event->key.kind);
	struct wm_attr attr = {
		.type = WM_TYPE_SOFTWARE,
		.config = event->key.kind == WM_KIND_CPU_TIME ? WM_SW_CPU_CLOCK : WM_SW_BPF_OUTPUT,
		.config1 = op ? WM_ACTIVITY_MAGIC : WM_SUMS_MAGIC,
		.config2 = op ? (uint64_t)op : WM_SUMS_VERSION,
		.sample_period = WM_MAX(event->total.period / WM_MAX(event->total.samples, 1), 1),
		.flags = event->key.user_only ? WM_ATTR_EXCLUDE_KERNEL : 0,
		.sample_type = WM_SAMPLE_WEIGHT,
		.sample_max_stack = WM_UNWOUND_CHAINS,
	};

	return wm_builder_event(builder, attr, event->key.name);
}

static int chief_event_first(const void *left, const void *right)
{
	const struct wm_merged_event *a = *(const struct wm_merged_event *const *)left;
	const struct wm_merged_event *b = *(const struct wm_merged_event *const *)right;

	if (a->key.kind != b->key.kind)
		return WM_COMPARE(a->key.kind, b->key.kind);
	return WM_COMPARE(b->total.samples, a->total.samples) ?: strcmp(a->key.name, b->key.name);
}

/* The server's order is chance, and must not decide which event an export takes. */
static int add_events(struct writing *writing)
{
	const struct wm_merged *merged = writing->merged;
	WM_AUTO_VEC WM_VEC(const struct wm_merged_event *) sorted = {};

	wm_vec_each(event, &merged->events)
		if (!wm_vec_push(&sorted, event) || !wm_vec_push(&writing->events, WM_NONE))
			return -ENOMEM;
	wm_vec_sort(&sorted, chief_event_first);
	wm_vec_each(event, &sorted) {
		int rc = add_event(&writing->builder, *event);

		if (rc < 0)
			return rc;
		writing->events.items[wm_table_id(&merged->events, *event)] = (uint32_t)rc;
	}
	return 0;
}

static uint64_t start_of(const struct writing *writing, const struct object *object)
{
	return FIRST_ADDRESS + wm_table_id(&writing->objects, object) * OBJECT_SIZE;
}

static bool give_address(struct writing *writing, struct spot *spot)
{
	const struct wm_merged_frame *frame = &writing->merged->frames.items[spot->key.frame];
	struct object_key key = { frame->dso ?: WM_UNKNOWN_NAME, frame->in_kernel };

	spot->object = WM_NONE;
	if ((spot->address = wm_unsampled_ip_named(frame->dso)))
		return true;

	struct object *object = wm_table_put(&writing->objects, &key);

	if (!object)
		return false;
	object->dso = wm_strings_id(&writing->dsos, key.name, strlen(key.name));
	spot->object = wm_table_id(&writing->objects, object);
	spot->address = start_of(writing, object) + object->spots.count * FRAME_SPACING;
	return object->dso != WM_NONE &&
	       wm_vec_push(&object->spots, wm_table_id(&writing->spots, spot));
}

/* The spot at the end of a run of frames that each jump to the next; WM_NONE when memory runs out.
 */
static uint32_t place_run(struct writing *writing, const uint32_t *frames, uint32_t count,
			  bool is_interrupted)
{
	uint32_t last = WM_NONE;

	for (uint32_t i = 0; i < count; i++) {
		struct spot_key key = { frames[i], last, is_interrupted && i + 1 == count };
		struct spot *spot = wm_table_put(&writing->spots, &key);

		if (!spot || (!spot->address && !give_address(writing, spot)))
			return WM_NONE;
		last = wm_table_id(&writing->spots, spot);
	}
	return last;
}

static bool is_user_code(const struct wm_merged_frame *frame)
{
	return frame->dso && !frame->in_kernel && !wm_unsampled_ip_named(frame->dso);
}

/*
 * How many tail calls follow the first of these frames. Those that no path can hold stay plain
 * frames, as when the server has lost their neighbours.
 */
static uint32_t count_jumps(const struct wm_merged *merged, const uint32_t *frames, uint32_t count)
{
	const struct wm_merged_frame *all = merged->frames.items, *caller = &all[frames[0]];
	uint32_t end = 1;

	while (end + 1 < count && end <= WM_MAX_JUMPS && all[frames[end]].is_tail_call)
		end++;

	const struct wm_merged_frame *callee = &all[frames[end]];

	for (uint32_t i = 1; i < end; i++)
		if (all[frames[i]].dso != caller->dso && all[frames[i]].dso != callee->dso)
			return 0;
	return is_user_code(caller) && is_user_code(callee) ? end - 1 : 0;
}

static bool place_stack(struct writing *writing, struct wm_frame_range stack)
{
	const struct wm_merged_frame *all = writing->merged->frames.items;
	const uint32_t *frames = writing->merged->frame_list.items;
	uint32_t *spots = writing->spot_list.items, end = stack.first + stack.count;

	for (uint32_t at = stack.first, jumps; at < end; at += jumps + 1) {
		jumps = at > stack.first
				? count_jumps(writing->merged, frames + at - 1, end - at + 1)
				: 0;

		uint32_t next = at + jumps + 1;
		bool is_interrupted = next == end || all[frames[next]].in_kernel !=
							     all[frames[next - 1]].in_kernel;
		uint32_t spot = place_run(writing, frames + at, jumps + 1, is_interrupted);

		for (uint32_t i = 0; i <= jumps; i++)
			spots[at + i] = i < jumps ? WM_NONE : spot;
		if (spot == WM_NONE ||
		    (jumps &&
		     !wm_table_put(&writing->calls, &(struct call_key){ spots[at - 1], spot })))
			return false;
	}
	return true;
}

static int place_frames(struct writing *writing)
{
	if (!wm_vec_extend_to(&writing->spot_list, writing->merged->frame_list.count))
		return -ENOMEM;
	wm_vec_each(stack, &writing->merged->stacks)
		if (!place_stack(writing, stack->frames))
			return -ENOMEM;
	return 0;
}

/* Readers take offsets in the vdso from its start, whatever its mapping says. */
static uint64_t offset_of(const struct writing *writing, const struct spot *spot)
{
	const struct object *object = &writing->objects.items[spot->object];
	bool is_vdso = wm_mapping_kind(object->key.name, true) == WM_DSO_VDSO;

	return spot->address - (is_vdso ? start_of(writing, object) : 0);
}

static void add_mapping(struct writing *writing, const struct object *object)
{
	uint64_t start = start_of(writing, object);
	int32_t pid = object->key.in_kernel ? -1 : PID;
	struct wm_record record = {
		{ WM_RECORD_MMAP, object->key.in_kernel ? WM_MODE_KERNEL : WM_MODE_USER },
		{ pid, pid },
		.mmap = { pid, pid, start, OBJECT_SIZE, start, .path = object->key.name },
	};

	wm_builder_add(&writing->builder, 0, record);
}

static void embed_object(const struct writing *writing, const struct object *object,
			 struct wm_embedder *embedder)
{
	const struct wm_merged *merged = writing->merged;
	struct wm_place place = {};

	wm_embedder_begin_dso(embedder, &(struct wm_dso_key){ object->key.name });
	wm_vec_each(id, &object->spots) {
		const struct spot *spot = &writing->spots.items[*id];
		struct wm_frame_range functions = merged->frames.items[spot->key.frame].functions;

		place.depth = WM_MIN(functions.count, WM_MAX_INLINES);
		for (uint32_t i = 0; i < place.depth; i++)
			place.frames[i].function = merged->function_list.items[functions.first + i];
		wm_embedder_add_place(embedder, offset_of(writing, spot), 0, &place);
	}
	wm_embedder_end_dso(embedder, NULL);
}

static void embed_call(struct writing *writing, struct call_key call)
{
	const struct spot *spots = writing->spots.items, *caller = &spots[call.caller],
			  *callee = &spots[call.callee];
	const struct object *objects = writing->objects.items;
	struct wm_call_key key = { offset_of(writing, caller), offset_of(writing, callee),
				   objects[caller->object].dso, objects[callee->object].dso };
	struct wm_call_path path = {};

	for (uint32_t jump = callee->key.after; jump != WM_NONE; jump = spots[jump].key.after)
		path.count++;
	for (uint32_t i = path.count, jump = callee->key.after; i-- > 0;
	     jump = spots[jump].key.after)
		path.jumps[i] =
			(struct wm_jump){ offset_of(writing, &spots[jump]),
					  .in_callees_file = spots[jump].object == callee->object };
	wm_embedder_put_call(&key, &path, &writing->builder.calls);
}

static int add_objects(struct writing *writing)
{
	struct wm_embedder embedder = WM_EMBEDDER;

	wm_vec_each(object, &writing->objects) {
		add_mapping(writing, object);
		embed_object(writing, object, &embedder);
	}
	wm_vec_each(call, &writing->calls)
		embed_call(writing, call->key);
	return wm_embedder_finish(&embedder, &writing->builder.names);
}

/* Innermost first. Each change of mode takes a word too. */
static bool make_chain(struct writing *writing, const struct wm_merged_stack *stack)
{
	const struct wm_merged *merged = writing->merged;
	wm_u64_vec *chain = &writing->chain;
	uint64_t context = 0;
	uint32_t left = stack->frames.count;

	chain->count = 0;
	for (; left > 0 && chain->count < WM_BUILDER_MAX_DEPTH; left--) {
		uint32_t id = writing->spot_list.items[stack->frames.first + left - 1];

		if (id == WM_NONE)
			continue;

		const struct spot *spot = &writing->spots.items[id];
		uint64_t wanted = merged->frames.items[spot->key.frame].in_kernel
					  ? WM_CONTEXT_KERNEL
					  : WM_CONTEXT_USER;
		bool returns = wanted == context;

		if ((!returns && !wm_vec_push(chain, wanted)) ||
		    !wm_vec_push(chain, spot->address + returns))
			return false;
		context = wanted;
	}
	return !(stack->truncated || left > 0) || wm_vec_push(chain, 0);
}

/* All threads of one name are one. Returns its tid. */
static int add_thread(struct writing *writing, const char *name)
{
	size_t known = writing->threads.count;
	const struct thread *thread = wm_table_put(&writing->threads, &name);

	if (!thread)
		return -ENOMEM;

	int32_t tid = PID + (int32_t)wm_table_id(&writing->threads, thread);
	struct wm_record record = { { WM_RECORD_COMM }, { PID, tid }, .comm = { PID, tid, name } };

	if (writing->threads.count > known)
		wm_builder_add(&writing->builder, 0, record);
	return tid;
}

static int add_sums(struct writing *writing)
{
	const struct wm_merged *merged = writing->merged;

	wm_vec_each(sum, &merged->sums) {
		int tid = add_thread(writing, sum->comm);

		if (tid < 0 || !make_chain(writing, &merged->stacks.items[sum->stack]))
			return -ENOMEM;

		struct wm_sample sample = {
			PID,
			tid,
			.period = sum->weight.period,
			.weight = sum->weight.samples,
			.callchain = { writing->chain.items, writing->chain.count },
		};

		wm_builder_add(&writing->builder, writing->events.items[sum->event],
			       (struct wm_record){ { WM_RECORD_SAMPLE }, sample });
	}
	if (merged->sources.lost)
		wm_builder_add(&writing->builder, 0,
			       (struct wm_record){ { WM_RECORD_LOST },
						   { PID, PID },
						   .lost.count = merged->sources.lost });
	return 0;
}

int wm_merged_write(const struct wm_merged *merged, int fd)
{
	WM_CLEANUP(writing_free) struct writing writing = { merged, WM_BUILDER };
	int rc = add_events(&writing);

	if (rc == 0)
		rc = place_frames(&writing);
	if (rc == 0)
		rc = add_objects(&writing);
	if (rc == 0)
		rc = add_sums(&writing);
	return rc < 0 ? rc : wm_builder_write(&writing.builder, fd);
}
