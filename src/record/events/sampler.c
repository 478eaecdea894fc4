#include "record/events/sampler.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/text/units.h"
#include "event/cpus.h"
#include "event/tracefs.h"
#include "record/bpf/loader.h"
#include "record/target/host.h"

enum {
	/* Left for mapped files, signposts and the like. */
	SPARE_DESCRIPTORS = 256,
	/*
	 * A thread that a covered one starts is covered too, so only a relay of short threads needs
	 * more.
	 */
	MAX_CATCH_UP_SCANS = 8,
	/* Samples without their stacks are small, so their rings can hold this much more time. */
	LONGER_WITH_BPF = 8,
	/* So many take some tens of milliseconds to open, in which no record is written. */
	MOST_LATE_DESCRIPTORS = 4096,
};

static enum wm_ring_use ring_use_of(const struct wm_sampler *sampler,
				    const struct wm_event_plan *plan)
{
	const struct wm_record_context *context = sampler->context;

	switch (plan->role) {
	case WM_ROLE_TASKS:
		return wm_needs_task_event(context->options, context->target) ? WM_RINGS_TASKS
									      : WM_RINGS_SAMPLES;
	case WM_ROLE_FACTS:
		return WM_RINGS_FACTS;
	case WM_ROLE_STACKS_OF_FACTS:
		return WM_RINGS_STACKS_OF_FACTS;
	case WM_ROLE_SWITCHES:
		return WM_RINGS_SWITCHES;
	case WM_ROLE_STACKS_AT_SWITCH:
	case WM_ROLE_WAKERS:
		return WM_RINGS_WAIT_STACKS;
	default:
		return wm_tracer_of(&plan->spec) ? WM_RINGS_TRACE : WM_RINGS_SAMPLES;
	}
}

static void close_from(const struct wm_sampler *sampler, wm_descriptor_vec *descriptors,
		       size_t first)
{
	/* Only the last descriptor of a tracepoint is slow to close. */
	while (descriptors->count > first) {
		struct wm_descriptor last = descriptors->items[--descriptors->count];
		bool ends_run =
			!descriptors->count || wm_vec_last(descriptors)->event != last.event;
		const struct wm_event_spec *spec = &sampler->context->plans.items[last.event].spec;

		if (ends_run && wm_event_may_close_later(spec))
			wm_close_in_background(last.fd);
		else
			close(last.fd);
	}
}

void wm_sampler_close(struct wm_sampler *sampler)
{
	close_from(sampler, &sampler->descriptors, 0);
	close_from(sampler, &sampler->anchors, 0);
	wm_vec_free(&sampler->anchors);
	wm_table_free(&sampler->leaders);
	wm_probes_remove(&sampler->probes);
	for (size_t use = 0; use < WM_RING_USES; use++)
		wm_ring_set_close(&sampler->rings[use]);
	wm_vec_free(&sampler->descriptors);
	wm_vec_free(&sampler->tids);
}

static int explain(const struct wm_sampler *sampler, int rc, const struct wm_event_spec *spec,
		   struct wm_error *err)
{
	if (rc == -EACCES && sampler->context->target->cpu_wide && !sampler->permissions.privileged)
		return wm_fail(err, EACCES,
			       "only root may record whole CPUs or cgroups while "
			       "kernel.perf_event_paranoid is above 0; use sudo");
	if (rc == -EINVAL && spec->attr.flags & WM_ATTR_INHERIT_THREAD)
		return wm_fail(err, EINVAL,
			       "following threads without child processes needs Linux 5.13");
	if (rc == -EINVAL && !spec->is_member && spec->attr.sample_type & WM_SAMPLE_READ &&
	    spec->attr.flags & WM_ATTR_INHERIT && wm_host_kernel_is_before(6, 12))
		return wm_fail(err, EINVAL,
			       "before Linux 6.12, :S cannot follow new threads; add --no-inherit");
	return wm_explain_refusal(rc, spec, &sampler->permissions, err);
}

static uint32_t leader_of(const struct wm_sampler *sampler, uint32_t event)
{
	while (sampler->context->plans.items[event].spec.is_member)
		event--;
	return event;
}

static int keep_descriptor(struct wm_sampler *sampler, struct wm_leader_key place, int fd)
{
	if (sampler->context->plans.items[place.event].members) {
		struct wm_leader *leader = wm_table_put(&sampler->leaders, &place);

		if (!leader)
			return -ENOMEM;
		leader->fd = fd;
	}
	return wm_vec_push(&sampler->descriptors,
			   (struct wm_descriptor){ fd, place.event, place.cpu })
		       ? 0
		       : -ENOMEM;
}

/*
 * A tracepoint has its program once for all tasks. The kernel takes it off when any copy of the
 * event that brought it ends, so it comes with an event that is neither inherited nor enabled.
 */
static int attach_bpf(struct wm_sampler *sampler, uint32_t event, struct wm_event_target where,
		      int fd)
{
	struct wm_event_spec spec = sampler->context->plans.items[event].spec;

	if (spec.attr.type != WM_TYPE_TRACEPOINT)
		return wm_bpf_attach_to_event(sampler->context->bpf, &spec.attr, fd);
	if (sampler->anchors.count && wm_vec_last(&sampler->anchors)->event >= event)
		return 0;
	spec.attr.flags &=
		~(WM_ATTR_INHERIT | WM_ATTR_INHERIT_THREAD | WM_ATTR_ENABLE_ON_EXEC | WM_SIDE_BAND);
	spec.attr.flags |= WM_ATTR_DISABLED;
	where.group_fd = -1;
	if (!wm_vec_reserve(&sampler->anchors, sampler->anchors.count + 1))
		return -ENOMEM;
	if ((fd = wm_event_open(&sampler->opener, &spec, where)) < 0)
		return fd == -ESRCH ? 0 : fd;
	sampler->anchors.items[sampler->anchors.count++] = (struct wm_descriptor){ fd, event };
	return wm_bpf_attach_to_event(sampler->context->bpf, &spec.attr, fd);
}

/* tid is -1 for a whole CPU. A thread that has gone is no failure. */
static int open_one(struct wm_sampler *sampler, uint32_t event, int tid,
		    const struct wm_cpu_ring *ring, struct wm_error *err)
{
	struct wm_event_spec *spec = &sampler->context->plans.items[event].spec;
	struct wm_leader_key group = { leader_of(sampler, event), tid, ring->cpu };
	const struct wm_leader *leader = wm_table_get(&sampler->leaders, &group);
	struct wm_event_target where = { tid, (int)ring->cpu,
					 spec->is_member && leader ? leader->fd : -1 };

	if (!wm_cpus_include(spec->cpus, ring->cpu) || (spec->is_member && !leader))
		return 0;
	if (sampler->context->target->cgroup >= 0) {
		where.pid = sampler->context->target->cgroup;
		where.flags = WM_OPEN_PID_CGROUP;
	}

	WM_AUTO_CLOSE int fd = wm_event_open(&sampler->opener, spec, where);

	if (fd < 0)
		return fd == -ESRCH ? 0 : explain(sampler, fd, spec, err);

	int rc = wm_event_check_audible(spec, &sampler->permissions, err);

	if (rc < 0)
		return rc;
	if (spec->filter && ioctl(fd, WM_IOC_SET_FILTER, spec->filter) < 0)
		return wm_fail(err, EINVAL,
			       "the kernel refuses the filter '%s' for %s; `waymark script` shows "
			       "the names of its fields",
			       spec->filter, spec->name);
	if (ioctl(fd, WM_IOC_SET_OUTPUT, ring->fd) < 0)
		return wm_fail_errno(err, "cannot send the event %s to its ring", spec->name);

	if (sampler->context->plans.items[event].uses_bpf &&
	    (rc = attach_bpf(sampler, event, where, fd)) < 0)
		return wm_error_prefix(err, rc, "cannot attach BPF to %s; try --source perf",
				       spec->name);
	rc = keep_descriptor(sampler, (struct wm_leader_key){ event, tid, ring->cpu }, fd);
	if (rc == 0)
		wm_take_fd(&fd);
	return rc;
}

static int check_descriptors(const struct wm_sampler *sampler, size_t more, struct wm_error *err)
{
	size_t needed = sampler->descriptors.count + more + SPARE_DESCRIPTORS;
	struct rlimit files;

	if (sampler->tids.count <= 1 || getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    needed <= files.rlim_cur)
		return 0;
	return wm_fail(err, EMFILE,
		       "%zu threads on %zu CPUs need %zu descriptors, but `ulimit -Hn` "
		       "allows %" PRIu64 "; raise it, or choose fewer with -t or --no-inherit",
		       sampler->tids.count, sampler->context->target->cpus.count, needed,
		       (uint64_t)files.rlim_cur);
}

static int open_on(struct wm_sampler *sampler, uint32_t event, const uint64_t *tids, size_t count,
		   struct wm_error *err)
{
	const struct wm_ring_set *set =
		&sampler->rings[ring_use_of(sampler, &sampler->context->plans.items[event])];
	int rc = check_descriptors(sampler, count * set->rings.count, err);

	for (size_t i = 0; i < count; i++)
		wm_vec_each(ring, &set->rings)
			if (rc == 0)
				rc = open_one(sampler, event, (int)tids[i], ring, err);
	return rc;
}

int wm_sampler_register_ids(struct wm_sampler *sampler, size_t first, struct wm_error *err)
{
	for (size_t i = first; i < sampler->descriptors.count; i++) {
		struct wm_descriptor descriptor = sampler->descriptors.items[i];
		uint64_t id;

		if (ioctl(descriptor.fd, WM_IOC_ID, &id) < 0)
			return wm_fail_errno(err, "cannot identify an event");
		if (wm_header_add_id(&sampler->context->events, descriptor.event, id) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* With activity, the most that a set of rings takes for each CPU, in eighths of what there is. */
static size_t share_of_memory(const struct wm_sampler *sampler, unsigned eighths)
{
	uint64_t all = WM_MIN(sampler->permissions.locked_bytes, (uint64_t)WM_MIB(2048));
	uint64_t each = WM_MIN(all / sampler->context->target->cpus.count, (uint64_t)WM_MIB(64));

	return WM_BIT(63 - __builtin_clzll(each * eighths / 8 | 1));
}

/* The rings of all but the samples, which come first and take what they can. */
static int open_side_rings(struct wm_sampler *sampler, const struct wm_event_plan *plan,
			   struct wm_error *err)
{
	enum wm_ring_use use = ring_use_of(sampler, plan);
	struct wm_ring_request request = {
		.cpus = use == WM_RINGS_TASKS ? &sampler->context->target->online_cpus
					      : &sampler->context->target->cpus,
		.wanted = plan->spec.attr.sample_stack_user ? WM_MIB(4) : WM_KIB(512),
		.least = plan->spec.attr.sample_stack_user ? WM_KIB(256) : (size_t)getpagesize(),
	};

	if (sampler->rings[use].rings.count)
		return 0;
	if (use == WM_RINGS_FACTS || use == WM_RINGS_STACKS_OF_FACTS) {
		request.wanted = share_of_memory(sampler, use == WM_RINGS_FACTS ? 2 : 4);
		request.worth = use == WM_RINGS_FACTS ? WM_RING_PRECIOUS : WM_RING_SPARE;
	}
	return wm_ring_set_open(&sampler->rings[use], request, &sampler->opener,
				&sampler->permissions, err);
}

/* The kernel then copies no stack itself. */
static bool leave_stacks_to_bpf(const struct wm_sampler *sampler, struct wm_event_spec *spec,
				enum wm_role role)
{
	if (!sampler->context->bpf || !wm_suits_bpf(spec, role))
		return false;
	spec->attr.sample_stack_user = 0;
	return true;
}

static enum wm_scope scope_of(const struct wm_sampler *sampler, enum wm_role role)
{
	if (role == WM_ROLE_CLOCK_OF_THREADS)
		return WM_NOWHERE;
	return role == WM_ROLE_SAMPLES && sampler->other_clock == WM_ROLE_CLOCK_OF_THREADS
		       ? WM_ON_CPUS
		       : WM_ON_TARGET;
}

static int add_completed(struct wm_sampler *sampler, struct wm_event_plan plan,
			 struct wm_error *err)
{
	uint32_t event = (uint32_t)sampler->context->plans.count;
	size_t first = sampler->descriptors.count, first_anchor = sampler->anchors.count;
	int rc = open_side_rings(sampler, &plan, err);

	plan.scope = scope_of(sampler, plan.role);
	plan.uses_bpf = leave_stacks_to_bpf(sampler, &plan.spec, plan.role);
	if (rc < 0 || !wm_vec_push(&sampler->context->plans, plan))
		return rc < 0 ? rc : -ENOMEM;
	if (plan.scope == WM_ON_CPUS)
		rc = open_on(sampler, event, &(uint64_t){ (uint64_t)-1 }, 1, err);
	else if (plan.scope == WM_ON_TARGET)
		rc = open_on(sampler, event, sampler->tids.items, sampler->tids.count, err);
	if (rc == 0 && plan.scope && sampler->descriptors.count == first)
		rc = wm_fail(err, ESRCH, "the target has ended");

	struct wm_event_spec *granted = &sampler->context->plans.items[event].spec;

	if (rc == 0)
		rc = wm_header_add_event(&sampler->context->events, &granted->attr, granted->name);
	if (rc >= 0)
		return wm_sampler_register_ids(sampler, first, err);
	close_from(sampler, &sampler->descriptors, first);
	close_from(sampler, &sampler->anchors, first_anchor);
	sampler->context->plans.count--;
	return rc;
}

int wm_sampler_add(struct wm_sampler *sampler, struct wm_event_spec spec, enum wm_role role,
		   struct wm_error *err)
{
	wm_attr_complete(&spec, role, false, sampler->context->options, sampler->context->target);
	return add_completed(sampler, (struct wm_event_plan){ spec, role }, err);
}

bool wm_sampler_add_supplement(struct wm_sampler *sampler, struct wm_event_spec spec,
			       enum wm_role role)
{
	const struct wm_record_options *options = sampler->context->options;

	return !options->events.count && !options->period && !options->data_addresses &&
	       !options->overwrite && !sampler->context->target->cpu_wide &&
	       wm_sampler_add(sampler, spec, role, &(struct wm_error){}) == 0;
}

static int open_sample_rings(struct wm_sampler *sampler, const wm_event_specs *events,
			     struct wm_error *err)
{
	const struct wm_record_options *options = sampler->context->options;
	struct wm_ring_set *set = &sampler->rings[WM_RINGS_SAMPLES];
	struct wm_ring_request request = {
		.cpus = &sampler->context->target->cpus,
		.wanted = options->ring_size ? options->ring_size
					     : wm_ring_size_wanted(
						       events, sampler->context->target->cpus.count,
						       options->overwrite),
		.least = wm_ring_size_least(events),
		.backward = options->overwrite,
	};

	if (set->rings.count)
		return 0;
	if (sampler->context->bpf && !options->ring_size && request.wanted <= WM_MIB(2))
		request.wanted *= LONGER_WITH_BPF;
	if (wm_wants_activity(options) && !options->ring_size)
		request.wanted =
			WM_MAX(WM_MIN(request.wanted, share_of_memory(sampler, 1)), request.least);
	if (request.wanted < request.least)
		return wm_fail(err, EINVAL, "-m is too small for these samples: a ring needs %s",
			       wm_size_text(request.least).text);

	int rc = wm_ring_set_open(set, request, &sampler->opener, &sampler->permissions, err);

	if (rc == 0 && options->ring_size && set->limited)
		wm_warn(options->lookup.search.warnings,
			"the rings have %s each: `ulimit -l` allows no more",
			wm_size_text(set->rings.items[0].ring.size).text);
	return rc;
}

static bool is_on_any_cpu(const struct wm_event_spec *spec, const wm_u32_vec *cpus)
{
	wm_vec_each(cpu, cpus)
		if (wm_cpus_include(spec->cpus, *cpu))
			return true;
	return false;
}

static int add_events(struct wm_sampler *sampler, const wm_event_specs *events,
		      struct wm_error *err)
{
	int rc = 0;

	wm_vec_each(event, events) {
		size_t members = event->is_member ? 0 : wm_group_size(events, event) - 1;

		if (rc == 0 && event->is_uncore)
			rc = explain(sampler, -EINVAL, event, err);
		/* -C may choose just one kind of a hybrid CPU's cores. */
		if (rc == 0 && is_on_any_cpu(event, &sampler->context->target->cpus))
			rc = add_completed(sampler,
					   (struct wm_event_plan){ *event, WM_ROLE_SAMPLES,
								   (uint32_t)members },
					   err);
	}
	if (rc == 0 && !sampler->context->plans.count)
		return wm_fail(err, ENODEV, "none of these CPUs has the events");
	return rc;
}

static enum wm_role other_clock_for(const struct wm_sampler *sampler,
				    const struct wm_event_spec *spec)
{
	const struct wm_record_context *context = sampler->context;
	const struct wm_attr *attr = &spec->attr;
	uint64_t room = sampler->rings[WM_RINGS_SAMPLES].rings.items[0].ring.size;

	if (!wm_attr_is_clock(attr) || attr->sample_type & WM_SAMPLE_READ || spec->stack_copy ||
	    context->target->cpu_wide || context->options->overwrite)
		return 0;
	if (context->bpf)
		return wm_wants_only_a_clock(context->options) ? WM_ROLE_CLOCK_OF_THREADS : 0;
	return !context->options->stack_copy && room < context->rate * attr->sample_stack_user /
								1000 * WM_RING_MILLISECONDS
		       ? WM_ROLE_SHORT_COPIES
		       : 0;
}

/* fallback names the events to take if the options name none. */
static int open_events(struct wm_sampler *sampler, const char *fallback, struct wm_error *err)
{
	const struct wm_record_options *options = sampler->context->options;
	WM_AUTO_VEC wm_event_specs events = {};

	if (!wm_vec_append(&events, options->events.items, options->events.count))
		return -ENOMEM;

	int rc = events.count ? 0 : wm_events_parse(fallback, &events, err);

	if (rc == 0)
		rc = wm_probes_define(&sampler->probes, &events, &options->lookup.search, err);
	if (rc < 0)
		return rc;
	wm_attrs_complete(&events, options, sampler->context->target);
	wm_vec_each(event, &events)
		leave_stacks_to_bpf(sampler, event, WM_ROLE_SAMPLES);
	sampler->context->rate = wm_expected_rate(&events);
	if ((rc = open_sample_rings(sampler, &events, err)) < 0)
		return rc;
	if (events.count == 1 && (sampler->other_clock = other_clock_for(sampler, events.items)))
		events.items[0].attr.flags &= ~WM_SIDE_BAND;
	/* task-clock counts the same time, but cannot be on a CPU. */
	if (sampler->other_clock == WM_ROLE_CLOCK_OF_THREADS) {
		events.items[0].attr.config = WM_SW_CPU_CLOCK;
		events.items[0].attr.flags |= WM_ATTR_EXCLUDE_IDLE;
	}
	return add_events(sampler, &events, err);
}

static bool lacks_stack_copies(const struct wm_sampler *sampler)
{
	wm_vec_each(plan, &sampler->context->plans)
		if (wm_call_graph_of(sampler->context->options) == WM_CALL_GRAPH_DWARF &&
		    plan->spec.attr.sample_type & WM_SAMPLE_CALLCHAIN &&
		    !wm_has_stack_copies(&plan->spec.attr))
			return true;
	return false;
}

static int enroll(const struct wm_sampler *sampler, size_t first, struct wm_error *err)
{
	if (!sampler->context->bpf || sampler->context->target->cpu_wide ||
	    first == sampler->tids.count)
		return 0;
	return wm_bpf_enroll(sampler->context->bpf, sampler->tids.items + first,
			     sampler->tids.count - first, err);
}

int wm_sampler_open(struct wm_sampler *sampler, struct wm_record_context *context,
		    struct wm_error *err)
{
	const struct wm_record_options *options = context->options;
	const struct wm_target *target = context->target;

	sampler->context = context;
	sampler->permissions = wm_permissions_read();
	if (wm_wants_trace(options))
		wm_opener_forgo_clock(&sampler->opener);
	if (target->cpu_wide ? !wm_vec_push(&sampler->tids, (uint64_t)-1)
			     : wm_target_list_threads(target, &sampler->tids) < 0)
		return -ENOMEM;
	/* -p and -t may name one thread twice. */
	sampler->context->may_repeat = options->target.pids.count + options->target.tids.count > 1;

	/*
	 * Only a clock's samples can be set against a thread's time on a CPU, to find what they
	 * miss. And only faults have data addresses on every machine.
	 */
	int rc = enroll(sampler, 0, err)
			 ?: open_events(sampler,
					options->data_addresses ? "page-faults" : "cpu-clock", err);

	if (rc == 0 && lacks_stack_copies(sampler))
		wm_warn(options->lookup.search.warnings,
			"stacks cannot be copied here, so they follow frame pointers");
	return rc;
}

static bool is_on_each_thread(const struct wm_event_plan *plan)
{
	return plan->scope == WM_ON_TARGET && !plan->given_up;
}

/* Closes the last event that a recording can do without. False if there is none. */
static bool give_up_one(struct wm_sampler *sampler)
{
	for (size_t event = sampler->context->plans.count; event-- > 0;) {
		struct wm_event_plan *plan = &sampler->context->plans.items[event];

		if (!is_on_each_thread(plan) ||
		    (ring_use_of(sampler, plan) != WM_RINGS_WAIT_STACKS &&
		     !wm_is_supplement(plan->role)))
			continue;
		wm_vec_keep(descriptor, &sampler->descriptors,
			    descriptor->event != event || (close(descriptor->fd), false));
		return plan->given_up = true;
	}
	return false;
}

static bool has_given_up_waits(const struct wm_sampler *sampler)
{
	wm_vec_each(plan, &sampler->context->plans)
		if (plan->given_up && !wm_is_supplement(plan->role))
			return true;
	return false;
}

static void make_room_for(struct wm_sampler *sampler, size_t threads)
{
	struct wm_error shortage = {};
	size_t each;

	do {
		each = 0;
		wm_vec_each(plan, &sampler->context->plans)
			each += is_on_each_thread(plan)
					? sampler->rings[ring_use_of(sampler, plan)].rings.count
					: 0;
	} while (threads && check_descriptors(sampler, threads * each, &shortage) < 0 &&
		 give_up_one(sampler));
	if (shortage.message[0] && has_given_up_waits(sampler))
		wm_warn(sampler->context->warnings, "waits have less detail: %s", shortage.message);
}

int wm_sampler_open_late(struct wm_sampler *sampler, uint32_t event, const wm_u64_vec *tids)
{
	if (tids->count * sampler->context->target->cpus.count > MOST_LATE_DESCRIPTORS)
		return -EMFILE;
	return open_on(sampler, event, tids->items, tids->count, &(struct wm_error){});
}

void wm_sampler_close_late(struct wm_sampler *sampler, uint32_t event)
{
	size_t first = sampler->descriptors.count;

	while (first && sampler->descriptors.items[first - 1].event == event)
		first--;
	close_from(sampler, &sampler->descriptors, first);
}

/* Returns how many threads were new. */
static int catch_up_once(struct wm_sampler *sampler, struct wm_error *err)
{
	WM_AUTO_VEC wm_u64_vec now = {};
	size_t known = sampler->tids.count;
	int rc = wm_target_find_descendants(sampler->context->target)
			 ?: wm_target_list_threads(sampler->context->target, &now);

	wm_vec_each(tid, &now)
		if (!wm_vec_has(&sampler->tids, *tid) && !wm_vec_push(&sampler->tids, *tid))
			rc = -ENOMEM;

	size_t born = sampler->tids.count - known;

	make_room_for(sampler, born);
	rc = rc ?: enroll(sampler, known, err);

	size_t first = sampler->descriptors.count;

	for (uint32_t event = 0; born && event < sampler->context->plans.count && rc == 0; event++)
		if (is_on_each_thread(&sampler->context->plans.items[event]))
			rc = open_on(sampler, event, sampler->tids.items + known, born, err);
	if (rc == 0)
		rc = wm_sampler_register_ids(sampler, first, err);
	return rc < 0 ? rc : (int)born;
}

/*
 * There is no telling which of them inherited the events, so all get them, and duplicates are
 * dropped.
 */
int wm_sampler_catch_up(struct wm_sampler *sampler, struct wm_error *err)
{
	int born = sampler->context->options->target.pids.count > 0;

	for (size_t scan = 0; scan < MAX_CATCH_UP_SCANS && born > 0; scan++) {
		born = catch_up_once(sampler, err);
		sampler->context->may_repeat |= born > 0;
	}
	return WM_MIN(born, 0);
}
