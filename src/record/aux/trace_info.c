#include "record/aux/trace_info.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/os/file.h"
#include "perfdata/layout/format.h"

/* Intel PT's config mirrors the processor's control register, so these never move. */
#define PT_CYC WM_BIT(1)
#define PT_MTC WM_BIT(9)
#define PT_TSC WM_BIT(10)
#define PT_NO_RETURN_COMPRESSION WM_BIT(11)
#define PT_MTC_PERIOD (UINT64_C(0xf) << 14)

enum { SWITCH_RECORDS = 2, CPU_WIDE_SWITCH_RECORDS = 3, RING_FOR_EACH_CPU = 1 };

/* Turns the cycles in a trace into the records' times. In the order of a TIME_CONV record. */
struct conversion {
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t is_known, is_short, reserved[6];
};

static struct conversion conversion_of(const volatile struct wm_mmap_page *page)
{
	struct conversion conversion;
	uint32_t sequence;

	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		conversion = (struct conversion){
			page->time_shift,
			page->time_mult,
			page->time_zero,
			page->time_cycles,
			page->time_mask,
			.is_known = (page->capabilities & WM_CAP_USER_TIME_ZERO) != 0,
			.is_short = (page->capabilities & WM_CAP_USER_TIME_SHORT) != 0,
		};
	} while (page->lock != sequence);
	return conversion;
}

static void put_record(struct wm_out *out, uint32_t type, const void *body, size_t size)
{
	struct wm_record_header header = { type, .size = (uint16_t)(sizeof(header) + size) };

	wm_out_bytes(out, &header, sizeof(header));
	wm_out_bytes(out, body, size);
}

static void describe_intel_pt(const struct wm_trace_facts *facts, struct conversion time,
			      struct wm_out *out)
{
	long ratio = wm_read_number("/sys/bus/event_source/devices/intel_pt/max_nonturbo_ratio", 0);
	unsigned crystal_ticks = 0, tsc_ticks = 0;

#ifdef __x86_64__
	__get_cpuid(0x15, &crystal_ticks, &tsc_ticks, &(unsigned){ 0 }, &(unsigned){ 0 });
#endif
	uint64_t words[] = {
		WM_TRACER_INTEL_PT,
		facts->event->attr.type,
		time.shift,
		time.mult,
		time.zero,
		time.is_known,
		PT_TSC,
		PT_NO_RETURN_COMPRESSION,
		facts->cpu_wide ? CPU_WIDE_SWITCH_RECORDS : SWITCH_RECORDS,
		facts->in_snapshots,
		RING_FOR_EACH_CPU,
		PT_MTC,
		PT_MTC_PERIOD,
		tsc_ticks,
		crystal_ticks,
		PT_CYC,
		(uint64_t)ratio,
		0, /* the length of an address filter */
	};

	put_record(out, WM_RECORD_AUXTRACE_INFO, words, sizeof(words));
}

bool wm_trace_info_encode(const struct wm_trace_facts *facts, struct wm_out *out)
{
	enum wm_tracer tracer = wm_tracer_of(facts->event);
	struct conversion time = conversion_of(facts->page);
	uint64_t type = facts->event->attr.type;
	uint64_t bts[] = { tracer,    type,          time.shift,         time.mult,
			   time.zero, time.is_known, facts->in_snapshots };
	uint64_t spe[] = { tracer, type, RING_FOR_EACH_CPU };

	if (time.is_known)
		put_record(out, WM_RECORD_TIME_CONV, &time, sizeof(time));
	if (tracer == WM_TRACER_INTEL_PT)
		describe_intel_pt(facts, time, out);
	else if (tracer == WM_TRACER_INTEL_BTS)
		put_record(out, WM_RECORD_AUXTRACE_INFO, bts, sizeof(bts));
	else if (tracer == WM_TRACER_ARM_SPE)
		put_record(out, WM_RECORD_AUXTRACE_INFO, spe, sizeof(spe));
	else
		return false;
	return true;
}
