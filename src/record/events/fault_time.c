#include "record/events/fault_time.h"

/* How far back a sample may reach for time that no other covers. */
#define LONGEST_REACH (20 * WM_MS)

/*
 * The two counts drift apart, since a fault that fails or reads a disk has no end here. With
 * periods that share no factor, every 23rd end still meets its entry. Ends have the stacks, which
 * the kernel copies after it has read the time; so many faults take about as long as a tick.
 */
enum { ENTRY_PERIOD = 23, END_PERIOD = 1024, MAX_SITES = 1 << 16 };

void wm_fault_time_open(struct wm_fault_time *faults, struct wm_sampler *sampler)
{
	struct wm_event_spec entries = wm_software_event("page-faults", WM_SW_PAGE_FAULTS);
	struct wm_event_spec ends = wm_software_event("minor-faults", WM_SW_MINOR_FAULTS);

	entries.attr.sample_period = ENTRY_PERIOD;
	entries.no_stack = true;
	ends.attr.sample_period = END_PERIOD;
	entries.attr.sample_type = ends.attr.sample_type = WM_SAMPLE_ADDR;
	/* --faults copies a stack within each fault, which would be timed with it. */
	faults->opened = sampler->opener.kernel_denied &&
			 !sampler->context->options->activity.faults &&
			 wm_sampler_add_supplement(sampler, entries, WM_ROLE_FAULT_ENTRIES) &&
			 wm_sampler_add_supplement(sampler, ends, WM_ROLE_FAULT_ENDS);
}

void wm_fault_time_free(struct wm_fault_time *faults)
{
	wm_table_free(&faults->tasks);
	wm_table_free(&faults->sites);
}

static int ascending(const void *a, const void *b)
{
	return WM_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* The median, since an interrupt within one fault must not count a thousand times. */
static uint64_t usual_duration(const struct wm_fault_site *site)
{
	size_t count = WM_MIN(site->count, (uint32_t)WM_FAULT_TIMINGS);
	uint32_t sorted[WM_FAULT_TIMINGS];

	memcpy(sorted, site->durations, sizeof(sorted));
	qsort(sorted, count, sizeof(*sorted), ascending);
	return sorted[(count - 1) / 2];
}

static void cover(struct wm_faulting_task *task, uint64_t time, uint64_t period)
{
	task->covered_until =
		WM_MAX(task->covered_until, time - WM_MIN(time, LONGEST_REACH)) + period;
}

static int take_end(struct wm_fault_time *faults, struct wm_faulting_task *task,
		    struct wm_sample *sample)
{
	struct wm_fault_site_key key = { (uint64_t)sample->pid, sample->ip };
	bool is_timed = task->entered && task->address == sample->addr && task->ip == sample->ip;

	if (faults->sites.count == MAX_SITES)
		wm_table_free(&faults->sites);

	struct wm_fault_site *site =
		is_timed ? wm_table_put(&faults->sites, &key) : wm_table_get(&faults->sites, &key);

	if (!site)
		return is_timed ? -ENOMEM : 0;
	if (is_timed)
		site->durations[site->count++ % WM_FAULT_TIMINGS] =
			(uint32_t)WM_MIN(sample->time - task->entered, WM_MS);
	task->entered = 0;
	cover(task, sample->time, 0);
	sample->period = WM_MIN(usual_duration(site) * END_PERIOD,
				sample->time - WM_MIN(sample->time, task->covered_until));
	task->covered_until += sample->period;
	return sample->period > 0;
}

int wm_fault_time_admit(struct wm_fault_time *faults, enum wm_role role, struct wm_record *record)
{
	struct wm_sample *sample = &record->sample;
	bool is_sample = record->header.type == WM_RECORD_SAMPLE;

	if (is_sample && role == WM_ROLE_FAULT_ENTRIES) {
		struct wm_faulting_task *task = wm_table_put(&faults->tasks, &sample->tid);

		if (!task)
			return -ENOMEM;
		*task = (struct wm_faulting_task){ sample->tid, sample->addr, sample->ip,
						   sample->time,
						   task->covered_until ?: sample->time };
		return 0;
	}

	struct wm_faulting_task *task =
		faults->opened ? wm_table_get(&faults->tasks, &sample->tid) : NULL;

	if (is_sample && role == WM_ROLE_FAULT_ENDS)
		return task ? take_end(faults, task, sample) : 0;
	if (!task)
		return 1;
	if (record->header.type == WM_RECORD_EXIT)
		wm_table_remove(&faults->tasks, task);
	else if (wm_is_switch(record->header))
		task->entered = 0;
	else if (is_sample && (role == WM_ROLE_SAMPLES || role == WM_ROLE_FAST_CLOCK))
		cover(task, sample->time, sample->period);
	return 1;
}
