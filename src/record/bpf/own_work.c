#include "record/bpf/own_work.h"

#include "base/strings.h"
#include "perfdata/payload/unsampled.h"

/* Work that no sample has landed after for so many periods is forgotten. */
enum { MOST_PERIODS_OWED = 8 };

/* The site whose end a sample has landed at, or WM_BPF_SITES. */
static int site_of(struct wm_symbolizer *symbolizer, struct wm_words chain)
{
	const char *leaf, *caller;

	if (chain.count < 3 || chain.items[0] != WM_CONTEXT_KERNEL)
		return WM_BPF_SITES;

	int rc = wm_symbolizer_kernel_function(symbolizer, chain.items[1], &leaf)
			 ?: wm_symbolizer_kernel_function(symbolizer, chain.items[2] - 1, &caller);

	if (rc)
		return rc;

	const char *unlocker = wm_starts_with(leaf, "_raw_spin_unlock_irq") ? caller : leaf;

	if (wm_starts_with(unlocker, "finish_task_switch"))
		return WM_BPF_AT_SWITCH;
	return strstr(unlocker, "wake_up") ? WM_BPF_AT_WAKE : WM_BPF_SITES;
}

static int lands_after_work(struct wm_cpu_work *cpu, struct wm_symbolizer *symbolizer,
			    const struct wm_bpf_copy *copy, const struct wm_sample *sample,
			    uint64_t period)
{
	bool owes = false;

	for (size_t site = 0; site < WM_BPF_SITES; site++) {
		uint64_t worked = copy->worked[site];

		cpu->taken[site] = WM_MAX(cpu->taken[site],
					  worked - WM_MIN(worked, MOST_PERIODS_OWED * period));
		owes |= cpu->taken[site] + period <= worked;
	}

	int site = owes ? site_of(symbolizer, sample->callchain) : WM_BPF_SITES;

	if (site < 0 || site == WM_BPF_SITES || cpu->taken[site] + period > copy->worked[site])
		return WM_MIN(site, 0);
	cpu->taken[site] += period;
	return 1;
}

int wm_own_work_take(struct wm_own_work *work, struct wm_symbolizer *symbolizer,
		     const struct wm_attr *attr, const struct wm_bpf_copy *copy,
		     struct wm_record *record)
{
	struct wm_sample *sample = &record->sample;
	int rc = copy->record.detail;

	if (copy->record.kind != WM_BPF_COPY ||
	    !(wm_attr_is_clock(attr) || wm_attr_is_cycles(attr)))
		return 0;
	if (!rc && wm_attr_is_clock(attr))
		rc = wm_vec_extend_to(&work->cpus, (size_t)sample->cpu + 1)
			     ? lands_after_work(&work->cpus.items[sample->cpu], symbolizer, copy,
						sample, wm_sample_period(attr, sample))
			     : -ENOMEM;
	if (rc > 0) {
		record->header.misc = WM_MODE_USER;
		sample->ip = WM_UNSAMPLED_IP + WM_UNSAMPLED_OWN_WORK;
		sample->callchain.count = 0;
	}
	return rc;
}
