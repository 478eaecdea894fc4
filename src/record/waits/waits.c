#include "record/waits/waits.h"

#include "base/os/clock.h"

/* An allowance may be overdrawn by this much of its time. */
#define BURST (500 * WM_MS)
/* How long detail stays dropped at least. */
#define REST (1 * WM_SECOND)

enum {
	/*
	 * For each CPU and second. A stack costs the target about 12 us, a SWITCH record about 0.2.
	 */
	STACKS_PER_CPU = 1500,
	SWITCHES_PER_CPU = 50000,
	/* One worker takes them all. */
	MOST_CPUS_COUNTED = 8,
};

static void open_stacks(struct wm_waits *waits, struct wm_sampler *sampler)
{
	struct wm_warnings *warnings = sampler->context->warnings;
	struct wm_error err = {};
	int rc = wm_sampler_add(sampler,
				wm_software_event("context-switches", WM_SW_CONTEXT_SWITCHES),
				WM_ROLE_STACKS_AT_SWITCH, &err);

	if (rc < 0) {
		wm_warn(warnings, "only waits of over 3 ms have stacks: %s",
			wm_error_text(&err, rc));
		return;
	}
	waits->possible |= WM_DETAIL_STACKS_AT_SWITCH;
	rc = wm_wakers_open(&waits->wakers, sampler, &err);
	if (rc == 0)
		waits->possible |= WM_DETAIL_WAKERS;
	else if (sampler->permissions.privileged)
		wm_warn(warnings, "waits have no wakers: %s", wm_error_text(&err, rc));
}

static int open_switches(struct wm_sampler *sampler, struct wm_error *err)
{
	int rc = wm_sampler_add(sampler, wm_software_event("switches", WM_SW_DUMMY),
				WM_ROLE_SWITCHES, err);
	uint64_t needed = WM_ATTR_CONTEXT_SWITCH | WM_ATTR_USE_CLOCKID;

	if (rc == 0 && (wm_vec_last(&sampler->context->plans)->spec.attr.flags & needed) != needed)
		return wm_fail(err, ENOTSUP, "they need Linux 4.3");
	return rc;
}

void wm_waits_open(struct wm_waits *waits, struct wm_sampler *sampler)
{
	const struct wm_permissions *permissions = &sampler->permissions;
	struct wm_warnings *warnings = sampler->context->warnings;
	uint64_t cpus = WM_MIN(sampler->context->target->cpus.count, (size_t)MOST_CPUS_COUNTED);
	struct wm_error err = {};
	int rc = sampler->context->bpf ? 0 : open_switches(sampler, &err);

	if (rc < 0) {
		wm_warn(warnings, "waits are not recorded: %s", wm_error_text(&err, rc));
		return;
	}
	*waits = (struct wm_waits){
		.sampler = sampler,
		.possible = WM_DETAIL_SWITCHES,
		.switches.cost = WM_SECOND / (SWITCHES_PER_CPU * cpus),
		.stacks.cost = WM_SECOND / (STACKS_PER_CPU * cpus),
	};
	if (sampler->context->bpf)
		waits->possible |= WM_DETAIL_WAKERS;
	if (wm_call_graph_of(sampler->context->options) != WM_CALL_GRAPH_NONE &&
	    !sampler->context->options->bare_waits) {
		if (sampler->context->bpf)
			waits->possible |= WM_KERNEL_STACKS | WM_DETAIL_WEIGHTS;
		else if (!sampler->opener.kernel_denied &&
			 (permissions->privileged || permissions->paranoid < 2))
			open_stacks(waits, sampler);
		if (WM_ARCH_HOST != WM_ARCH_OTHER &&
		    wm_blocked_sampler_init(&waits->blocked_sampler, sampler) < 0)
			wm_blocked_sampler_free(&waits->blocked_sampler);
	}
}

void wm_waits_settle(struct wm_waits *waits)
{
	if (!waits->sampler)
		return;
	wm_vec_each(plan, &waits->sampler->context->plans)
		if (plan->given_up && !wm_is_supplement(plan->role))
			waits->possible &= ~(uint64_t)(plan->role == WM_ROLE_WAKERS
							       ? WM_DETAIL_WAKERS
							       : WM_DETAIL_STACKS_AT_SWITCH);
	waits->detail = waits->possible;
	if (waits->blocked_sampler.stack && wm_blocked_sampler_follow(&waits->blocked_sampler) < 0)
		wm_blocked_sampler_free(&waits->blocked_sampler);
	wm_blocked_sampler_stand_by(&waits->blocked_sampler,
				    waits->detail & WM_DETAIL_STACKS_AT_SWITCH);
}

void wm_waits_free(struct wm_waits *waits)
{
	wm_wakers_free(&waits->wakers);
	wm_blocked_sampler_free(&waits->blocked_sampler);
}

int wm_waits_expect_running(struct wm_waits *waits)
{
	return waits->blocked_sampler.stack
		       ? wm_blocked_sampler_look_at_all(&waits->blocked_sampler)
		       : 0;
}

static uint64_t roles_for(uint64_t detail)
{
	return (detail & WM_DETAIL_SWITCHES ? WM_BIT(WM_ROLE_SWITCHES) : 0) |
	       (detail & WM_DETAIL_STACKS_AT_SWITCH ? WM_BIT(WM_ROLE_STACKS_AT_SWITCH) : 0) |
	       (detail & WM_DETAIL_WAKERS ? WM_BIT(WM_ROLE_WAKERS) : 0);
}

uint64_t wm_waits_roles(const struct wm_waits *waits)
{
	return roles_for(waits->detail);
}

void wm_waits_count(struct wm_waits *waits, enum wm_role role, uint64_t records, uint64_t time)
{
	struct wm_allowance *allowance =
		role == WM_ROLE_SWITCHES ? &waits->switches : &waits->stacks;

	/* What was under way when detail was dropped must not count against the next try. */
	if (!(wm_waits_roles(waits) & WM_BIT(role)) ||
	    waits->sampler->context->options->all_waits || waits->sampler->context->bpf)
		return;
	allowance->spent_until = WM_MAX(allowance->spent_until, time) + records * allowance->cost;
	if (role == WM_ROLE_SWITCHES)
		waits->switches_since_change += records;
}

void wm_waits_count_lost(struct wm_waits *waits, enum wm_role role, uint64_t records)
{
	if (roles_for(WM_KERNEL_STACKS) & WM_BIT(role)) {
		waits->reported_lost += records;
		waits->loss_unnoted = true;
	} else {
		/* Readers forget who was blocked. More work now would only cause more losses. */
		waits->look_due = wm_record_time() + REST;
	}
}

void wm_waits_read_losses(struct wm_waits *waits)
{
	if (waits->possible)
		waits->counted_lost =
			wm_context_lost(waits->sampler->context, roles_for(WM_KERNEL_STACKS));
	waits->loss_unnoted |= waits->counted_lost > waits->reported_lost;
}

static uint64_t wanted_detail(struct wm_waits *waits, uint64_t now)
{
	uint64_t rested = now - waits->changed_at;

	if (waits->sampler->context->bpf)
		return waits->possible;
	if (!(waits->detail & WM_DETAIL_SWITCHES))
		return rested >= REST ? WM_DETAIL_SWITCHES : 0;
	if (waits->switches.spent_until > now + BURST)
		return 0;
	if (waits->detail & WM_KERNEL_STACKS)
		return waits->stacks.spent_until > now + BURST ? WM_DETAIL_SWITCHES : waits->detail;
	if (rested < REST)
		return waits->detail;

	/* A wait has two SWITCH records, and would have two stacks. */
	bool calm = 2 * waits->switches_since_change * waits->stacks.cost < rested;

	waits->changed_at = now;
	waits->switches_since_change = 0;
	return calm ? waits->possible : waits->detail;
}

static void look_if_due(struct wm_waits *waits, uint64_t now)
{
	if (waits->look_due && now >= waits->look_due && waits->detail & WM_DETAIL_SWITCHES &&
	    wm_waits_expect_running(waits) == 0)
		waits->look_due = 0;
}

bool wm_waits_adjust(struct wm_waits *waits, uint64_t now)
{
	uint64_t before = waits->detail, after = waits->possible ? wanted_detail(waits, now) : 0;

	if (after == before) {
		look_if_due(waits, now);
		return false;
	}
	/* Not yet: readers ignore a stack that comes before the note of this change. */
	if (!before)
		waits->look_due = now;
	wm_context_enable(waits->sampler->context, roles_for(before & ~after), false);
	wm_context_enable(waits->sampler->context, roles_for(after & ~before), true);
	wm_blocked_sampler_stand_by(&waits->blocked_sampler, after & WM_DETAIL_STACKS_AT_SWITCH);
	waits->detail = after;
	waits->changed_at = now;
	waits->switches_since_change = 0;
	/* With a smaller burst than at the start, a load that is still too high costs little. */
	waits->switches.spent_until = waits->stacks.spent_until = now + BURST / 2;
	waits->ever_paused |= !after;
	waits->ever_reduced |= before & ~after & WM_KERNEL_STACKS;
	return true;
}

int wm_waits_note_of(struct wm_waits *waits, enum wm_role role, const struct wm_sample *sample,
		     const struct wm_machine *machine, struct wm_wait_note *note)
{
	if (role == WM_ROLE_STACKS_AT_SWITCH && waits->sampler->context->bpf)
		return wm_wait_note_decode(wm_payload_of(sample->raw), note);
	if (role == WM_ROLE_WAKERS)
		return wm_wakers_take(&waits->wakers, sample, machine, note);
	*note = (struct wm_wait_note){ role == WM_ROLE_STACKS_AT_SWITCH
					       ? WM_WAIT_STACK_AT_SWITCH
					       : WM_WAIT_STACK_WHILE_BLOCKED };
	return sample->tid > 0;
}

void wm_waits_warn(const struct wm_waits *waits, struct wm_warnings *warnings)
{
	uint64_t lost = WM_MAX(waits->reported_lost, waits->counted_lost);

	if (waits->ever_paused && !waits->sampler->context->options->bare_waits)
		wm_warn(warnings, "threads switched so often that waits were recorded only part of "
				  "the time; --all-waits keeps them, at a cost");
	else if (waits->ever_reduced)
		wm_warn(warnings, "threads switched so often that wakers and short waits' stacks "
				  "were left out at times; --all-waits keeps them, at a cost");
	if (lost)
		wm_warn(warnings,
			"stacks of waits and wakers came too fast, and the kernel dropped %s; "
			"--call-graph dwarf,8192 or fp copies less",
			wm_count_text(lost).text);
	if (waits->blocked_sampler.refused && !waits->blocked_sampler.taken &&
	    !(waits->possible & WM_KERNEL_STACKS))
		wm_warn(warnings, "waits have no stacks, and any that began before the recording "
				  "may be missing: this "
				  "user may not read the target's memory "
				  "(kernel.yama.ptrace_scope, or a seccomp filter); use sudo");
}
