#include "tracker/tracker.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "perfdata/payload/unsampled.h"

enum { MAX_VDSO_SIZE = 32 << 10 };

int wm_tracker_init(struct wm_tracker *tracker, const struct wm_origin *origin,
		    const struct wm_lookup *lookup)
{
	*tracker = (struct wm_tracker){};
	wm_symbolizer_init(&tracker->symbolizer, &tracker->machine, origin, &lookup->search,
			   lookup->kallsyms_path);

	int rc = wm_machine_init(&tracker->machine);

	return rc < 0 ? rc : wm_locations_init(&tracker->locations, &tracker->symbolizer);
}

void wm_chain_maker_free(struct wm_chain_maker *maker)
{
	if (maker->unwinder)
		wm_unwinder_free(wm_take(maker->unwinder));
	wm_vec_free(&maker->chain);
}

void wm_tracker_free(struct wm_tracker *tracker)
{
	wm_chain_maker_free(&tracker->maker);
	wm_locations_free(&tracker->locations);
	wm_symbolizer_free(&tracker->symbolizer);
	wm_machine_free(&tracker->machine);
}

struct wm_attr wm_unwound_attr(const struct wm_attr *attr)
{
	struct wm_attr unwound = *attr;

	if (!wm_has_stack_copies(attr))
		return unwound;
	unwound.sample_type &= ~(WM_SAMPLE_REGS_USER | WM_SAMPLE_STACK_USER);
	unwound.sample_type |= WM_SAMPLE_CALLCHAIN;
	unwound.flags &= ~WM_ATTR_EXCLUDE_CALLCHAIN_USER;
	unwound.sample_regs_user = 0;
	unwound.sample_stack_user = 0;
	unwound.sample_max_stack = WM_UNWOUND_CHAINS;
	return unwound;
}

struct code_search {
	struct wm_tracker *tracker;
	const struct wm_space *space;
	int32_t tid;
	pthread_mutex_t *lock;
	bool locked;
	bool out_of_memory;
};

/* A stack whose rules are all cached touches no object, and so takes no lock. */
static void lock_objects(struct code_search *search)
{
	if (search->lock && !search->locked)
		search->locked = pthread_mutex_lock(search->lock) == 0;
}

static void unlock_objects(struct code_search *search)
{
	if (search->locked)
		pthread_mutex_unlock(search->lock);
}

static bool read_live_memory(void *context, uint64_t address, void *to, size_t size)
{
	const struct code_search *search = context;
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(search->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* A 32-bit process has a vdso that only such a process can show us. */
static int read_foreign_vdso(struct code_search *search, const struct wm_mapping *mapping,
			     struct wm_binary *binary)
{
	uint8_t image[MAX_VDSO_SIZE];
	size_t size = WM_MIN(mapping->end - mapping->start, sizeof(image));

	return read_live_memory(search, mapping->start, image, size)
		       ? wm_binaries_take_vdso(&search->tracker->symbolizer.binaries, mapping->dso,
					       (struct wm_bytes){ image, size }, binary)
		       : 0;
}

static bool find_code(void *context, uint64_t address, struct wm_code *code)
{
	struct code_search *search = context;
	struct wm_symbolizer *symbolizer = &search->tracker->symbolizer;
	const struct wm_mapping *mapping = wm_space_find(search->space, address);

	if (!mapping || !(mapping->prot & PROT_EXEC))
		return false;
	lock_objects(search);

	const struct wm_dso *dso = wm_machine_dso(symbolizer->machine, mapping->dso);
	struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, mapping->dso);

	if (!binary || (dso->kind == WM_DSO_VDSO && !binary->object && symbolizer->origin.live &&
			read_foreign_vdso(search, mapping, binary) < 0)) {
		search->out_of_memory = true;
		return false;
	}
	*code = (struct wm_code){ .offset = address - mapping->start + mapping->offset,
				  .generated = binary->not_elf || wm_dso_is_generated(dso) };
	if (binary->object && !(code->object = wm_object_member(binary->object, &code->offset)))
		search->out_of_memory = true;
	return true;
}

/*
 * A thread that is exiting or in the midst of an exec still has user registers, but nothing that
 * they point at. One that faults on a new page of its stack has an empty copy too, but a mapped PC.
 */
static bool has_user_stack(const struct wm_view *view, const struct wm_record *record,
			   const struct wm_chain_part *walked)
{
	const struct wm_sample *sample = &record->sample;

	if (wm_record_mode(record) == WM_MODE_USER)
		return !wm_ip_is_unsampled(sample->ip);
	if (sample->regs_user.abi == WM_REGS_NONE)
		return false;
	return walked ? wm_space_find(view->process->space, walked->addresses[0]) != NULL
		      : sample->stack_used > 0;
}

int wm_tracker_walk(struct wm_tracker *tracker, struct wm_chain_maker *maker,
		    const struct wm_view *view, int32_t tid, const struct wm_snapshot *snapshot,
		    struct wm_unwound *result)
{
	WM_CLEANUP(unlock_objects)
	struct code_search search = { tracker, view->process->space, tid, maker->lock };
	struct wm_code_map map = { view->process->space->version, find_code, &search,
				   tracker->symbolizer.origin.live ? read_live_memory : NULL };
	int rc = maker->unwinder ? 0 : wm_unwinder_create(&maker->unwinder);

	const struct wm_mapping *highest = snapshot->arch == WM_ARCH_ARM64
						   ? wm_space_at_or_below(search.space, UINT64_MAX)
						   : NULL;

	map.highest = highest ? highest->end - 1 : 0;
	map.guide = maker->guide;
	if (rc == 0)
		rc = wm_unwind(maker->unwinder, snapshot, &map, result);
	return search.out_of_memory ? -ENOMEM : rc;
}

static int unwind_user_stack(struct wm_tracker *tracker, struct wm_chain_maker *maker,
			     const struct wm_view *view, const struct wm_attr *attr,
			     const struct wm_record *record, const struct wm_chain_part *walked,
			     struct wm_unwound *user)
{
	const struct wm_sample *sample = &record->sample;
	struct wm_snapshot snapshot = {
		.arch = wm_header_arch(tracker->symbolizer.origin.header),
		.is_32_bit = sample->regs_user.abi == WM_REGS_32,
		.regs_mask = attr->sample_regs_user,
		.regs = sample->regs_user.values.items,
		.stack = { sample->stack.data, sample->stack_used },
		.fp_chain = walked ? walked->addresses : NULL,
		.fp_chain_count = walked ? walked->count : 0,
		.time = attr->flags & WM_ATTR_USE_CLOCKID ? sample->time : 0,
		.other = sample->other_stack,
	};

	*user = (struct wm_unwound){ .end = WM_UNWIND_STUCK };
	if (sample->regs_user.abi != WM_REGS_NONE &&
	    (snapshot.arch == WM_ARCH_X86_64 ||
	     (snapshot.arch == WM_ARCH_ARM64 && !snapshot.is_32_bit)))
		return wm_tracker_walk(tracker, maker, view, sample->tid, &snapshot, user);

	WM_CLEANUP(unlock_objects) struct code_search search = { .lock = maker->lock };

	lock_objects(&search);
	wm_warn(tracker->symbolizer.search.warnings,
		"only the stacks of x86 and 64-bit Arm programs can be unwound; others are cut");
	return 0;
}

static bool append_user_frames(wm_u64_vec *chain, const struct wm_record *record,
			       const struct wm_chain_part *walked, struct wm_unwound *user)
{
	size_t start = chain->count + 1;

	if (!wm_vec_push(chain, WM_CONTEXT_USER) ||
	    !wm_vec_append(chain, user->addresses, user->count))
		return false;
	/* Where nothing could be unwound, the PC may still be known. */
	if (!user->count && (walked || wm_record_mode(record) == WM_MODE_USER) &&
	    !wm_vec_push(chain, walked ? walked->addresses[0] : record->sample.ip))
		return false;
	if (user->end != WM_UNWIND_ROOT && !wm_vec_push(chain, 0))
		return false;
	user->addresses = chain->items + start;
	user->count = chain->count - start;
	return true;
}

int wm_tracker_unwind_with(struct wm_tracker *tracker, struct wm_chain_maker *maker,
			   const struct wm_view *view, const struct wm_attr *attr,
			   struct wm_record *record, struct wm_unwound *user)
{
	struct wm_words recorded = record->sample.callchain;
	wm_u64_vec *chain = &maker->chain;
	struct wm_chain parsed;
	size_t kept = 0;

	wm_chain_parse(recorded, wm_record_mode(record), attr->sample_max_stack, &parsed);
	const struct wm_chain_part *walked = wm_chain_user_part(&parsed);

	*user = (struct wm_unwound){};
	/* simpleperf keeps the attr of a stack copy on samples that it has unwound itself. */
	if (walked && record->sample.regs_user.abi == WM_REGS_NONE)
		return 0;
	while (kept < recorded.count && recorded.items[kept] != WM_CONTEXT_USER)
		kept++;
	chain->count = 0;
	if (!wm_vec_append(chain, recorded.items, kept))
		return -ENOMEM;
	if (has_user_stack(view, record, walked)) {
		int rc = unwind_user_stack(tracker, maker, view, attr, record, walked, user);

		if (rc < 0 || !append_user_frames(chain, record, walked, user))
			return -ENOMEM;
	}
	record->sample.callchain = (struct wm_words){ chain->items, chain->count };
	return 0;
}
