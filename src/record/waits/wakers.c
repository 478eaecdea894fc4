#include "record/waits/wakers.h"

#include <stdio.h>

#include "base/os/proc.h"
#include "event/tracefs.h"

/* Where every tracepoint's data have it, after the tracepoint's id and two bytes of flags. */
enum { COMMON_PID = 4 };

/* Gives the tracepoint's event, and the text that describes its data. */
static int find_tracepoint(int tracefs, const char *name, struct wm_event_spec *spec,
			   struct wm_out *format, struct wm_error *err)
{
	char path[64];

	snprintf(path, sizeof(path), "events/sched/%s/format", name + strlen("sched:"));

	int rc = tracefs < 0 ? tracefs : wm_tracefs_read(tracefs, path, format);
	long id = wm_tracepoint_id(wm_out_string(format));

	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot read tracefs");
	if (id < 0)
		return wm_fail(err, EBADMSG, "the format of %s is not understood", name);
	*spec = (struct wm_event_spec){ .attr = { .type = WM_TYPE_TRACEPOINT,
						  .config = (uint64_t)id } };
	snprintf(spec->name, sizeof(spec->name), "%s", name);
	return 0;
}

static int open_aliases(int tracefs, struct wm_sampler *sampler, struct wm_error *err)
{
	WM_AUTO_OUT struct wm_out format = WM_OUT_MEMORY;
	struct wm_event_spec spec = {};
	int rc = find_tracepoint(tracefs, "sched:sched_switch", &spec, &format, err);

	spec.no_stack = true;
	return rc < 0 ? rc : wm_sampler_add(sampler, spec, WM_ROLE_WAKERS, err);
}

int wm_wakers_open(struct wm_wakers *wakers, struct wm_sampler *sampler, struct wm_error *err)
{
	WM_AUTO_CLOSE int tracefs = wm_tracefs_open();
	WM_AUTO_OUT struct wm_out format = WM_OUT_MEMORY;
	struct wm_event_spec spec = {};
	int rc = find_tracepoint(tracefs, "sched:sched_waking", &spec, &format, err);
	long offset = wm_tracepoint_field_offset(wm_out_string(&format), "pid");

	if (rc < 0)
		return rc;
	if (offset < 0)
		return wm_fail(err, EBADMSG, "the format of %s is not understood", spec.name);
	*wakers = (struct wm_wakers){ (long)spec.attr.config, (size_t)offset,
				      wm_proc_in_pid_namespace() };
	rc = wakers->in_container ? open_aliases(tracefs, sampler, err) : 0;
	return rc < 0 ? rc : wm_sampler_add(sampler, spec, WM_ROLE_WAKERS, err);
}

void wm_wakers_free(struct wm_wakers *wakers)
{
	wm_table_free(&wakers->aliases);
}

static int32_t tid_at(struct wm_bytes data, size_t offset)
{
	struct wm_cursor cur = wm_cursor_over(data.data, data.size, false);

	wm_cursor_take(&cur, offset);
	return (int32_t)wm_cursor_u32(&cur);
}

static void forget_the_dead(struct wm_wakers *wakers, const struct wm_machine *machine)
{
	for (size_t i = wakers->aliases.count; i-- > 0;) {
		const struct wm_thread *thread =
			wm_table_get(&machine->threads, &wakers->aliases.items[i].tid);

		if (!thread || thread->exited)
			wm_table_remove(&wakers->aliases, &wakers->aliases.items[i]);
	}
}

static int learn_alias(struct wm_wakers *wakers, const struct wm_sample *sample,
		       const struct wm_machine *machine)
{
	enum { SLACK = 1024 };
	int32_t outer = tid_at(sample->raw, COMMON_PID);

	/* Those of other namespaces have the tid 0 in ours. */
	if (sample->tid <= 0 || outer <= 0)
		return 0;
	if (wakers->aliases.count > 2 * machine->threads.count + SLACK)
		forget_the_dead(wakers, machine);

	struct wm_alias *alias = wm_table_put(&wakers->aliases, &outer);

	if (alias)
		alias->tid = sample->tid;
	return alias ? 0 : -ENOMEM;
}

int wm_wakers_take(struct wm_wakers *wakers, const struct wm_sample *sample,
		   const struct wm_machine *machine, struct wm_wait_note *note)
{
	struct wm_cursor data = wm_cursor_over(sample->raw.data, sample->raw.size, false);
	int32_t wakee = tid_at(sample->raw, wakers->wakee_offset);

	if (wm_cursor_u16(&data) != wakers->waking_id)
		return learn_alias(wakers, sample, machine);
	if (wakers->in_container) {
		const struct wm_alias *alias = wm_table_get(&wakers->aliases, &wakee);

		wakee = alias && sample->tid > 0 ? alias->tid : 0;
	} else if (tid_at(sample->raw, COMMON_PID) != sample->tid) {
		/* The numbers are not ours after all, though /proc did not say so. */
		return 0;
	}
	*note = (struct wm_wait_note){ wm_tracepoint_in_interrupt(sample->raw)
					       ? WM_WAIT_WOKEN_BY_INTERRUPT
					       : WM_WAIT_WOKEN_BY_THREAD,
				       (uint32_t)wakee };
	return wakee > 0 && wm_table_get(&machine->threads, &wakee);
}
