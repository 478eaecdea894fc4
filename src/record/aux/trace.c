#include "record/aux/trace.h"

#include <inttypes.h>

#include "base/os/clock.h"
#include "record/aux/trace_info.h"

#define DEFAULT_AREA_SIZE WM_MIB(4)
#define SMALLEST_AREA_SIZE WM_KIB(64)

/* The bytes follow it, beyond the size in its header. */
struct auxtrace_record {
	struct wm_record_header header;
	uint64_t size;
	uint64_t position;
	uint64_t reference; /* orders the pieces of one area */
	uint32_t area;
	int32_t tid;
	uint32_t cpu;
	uint32_t reserved;
};

static const struct wm_event_spec *spec_of(const struct wm_trace *trace)
{
	return &trace->sampler->context->plans.items[trace->event].spec;
}

static struct wm_warnings *warnings_of(const struct wm_trace *trace)
{
	return trace->sampler->context->warnings;
}

void wm_trace_close(struct wm_trace *trace)
{
	wm_vec_each(cpu, &trace->cpus)
		wm_aux_area_unmap(&cpu->area);
	wm_vec_free(&trace->cpus);
}

/* Any one of the tracer's descriptors on a CPU can map the area that they all share. */
static int descriptor_on(const struct wm_trace *trace, uint32_t cpu)
{
	wm_vec_each(descriptor, &trace->sampler->descriptors)
		if (descriptor->event == trace->event && descriptor->cpu == cpu)
			return descriptor->fd;
	return -1;
}

static int map_areas(struct wm_trace *trace, size_t size)
{
	const struct wm_ring_set *set = &trace->sampler->rings[WM_RINGS_TRACE];

	if (!wm_vec_reserve(&trace->cpus, set->rings.count))
		return -ENOMEM;
	wm_vec_each(ring, &set->rings) {
		struct wm_traced_cpu *cpu = &trace->cpus.items[trace->cpus.count];
		int fd = descriptor_on(trace, ring->cpu);
		int rc = fd < 0 ? 0
				: wm_aux_area_map(&cpu->area, &ring->ring, fd, size,
						  trace->mode != WM_TRACE_WHOLE);

		if (rc < 0)
			return rc;
		cpu->cpu = ring->cpu;
		trace->cpus.count += fd >= 0;
	}
	return 0;
}

static int map_largest_areas(struct wm_trace *trace, struct wm_error *err)
{
	size_t asked = trace->sampler->context->options->trace_size,
	       size = asked ?: DEFAULT_AREA_SIZE;
	int rc;

	while ((rc = map_areas(trace, size)) == -EPERM && size > SMALLEST_AREA_SIZE) {
		wm_trace_close(trace);
		size /= 2;
	}
	if (rc == -EPERM)
		return wm_fail(
			err, EPERM,
			"cannot lock %s for each CPU's trace; raise `ulimit -l`, or make the "
			"rings smaller with -m",
			wm_size_text(size).text);
	if (rc < 0)
		return wm_error_prefix(err, rc, "cannot map %s for %s", wm_size_text(size).text,
				       spec_of(trace)->name);
	if (size < asked)
		wm_warn(warnings_of(trace),
			"the trace has %s for each CPU: `ulimit -l` allows no more",
			wm_size_text(size).text);
	return 0;
}

int wm_trace_open(struct wm_trace *trace, const struct wm_sampler *sampler, struct wm_error *err)
{
	trace->mode =
		sampler->context->options->trace_snapshots ? WM_TRACE_SNAPSHOTS : WM_TRACE_WHOLE;
	wm_vec_each(plan, &sampler->context->plans) {
		if (plan->spec.attr.aux_sample_size && trace->mode == WM_TRACE_WHOLE)
			trace->mode = WM_TRACE_SAMPLED;
		if (wm_tracer_of(&plan->spec)) {
			trace->sampler = sampler;
			trace->event = wm_table_id(&sampler->context->plans, plan);
		}
	}
	return trace->sampler ? map_largest_areas(trace, err) : 0;
}

void wm_trace_describe(const struct wm_trace *trace, struct wm_out *records)
{
	if (!trace->cpus.count)
		return;

	struct wm_trace_facts facts = { spec_of(trace), trace->cpus.items[0].area.page,
					trace->mode == WM_TRACE_SNAPSHOTS,
					trace->sampler->context->target->cpu_wide };

	if (!wm_trace_info_encode(&facts, records))
		wm_warn(warnings_of(trace),
			"perf will need --no-itrace to read this trace's file; `waymark export "
			"--format aux` gives the bytes for a decoder");
}

static void switch_tracer(const struct wm_trace *trace, bool on)
{
	wm_vec_each(descriptor, &trace->sampler->descriptors)
		if (descriptor->event == trace->event)
			ioctl(descriptor->fd, on ? WM_IOC_ENABLE : WM_IOC_DISABLE, 0);
}

/* Returns whether there was anything to take. */
static bool take(struct wm_trace *trace, struct wm_traced_cpu *cpu, struct wm_drain *drain)
{
	struct wm_aux_segment segment = trace->mode == WM_TRACE_WHOLE
						? wm_aux_area_look(&cpu->area)
						: wm_aux_area_look_back(&cpu->area);
	size_t size = wm_aux_segment_size(&segment);
	struct auxtrace_record record = {
		{ WM_RECORD_AUXTRACE, .size = sizeof(record) },
		.size = WM_ALIGN_UP(size, 8),
		.position = segment.position,
		.reference = wm_record_time(),
		.area = wm_table_id(&trace->cpus, cpu),
		.tid = -1,
		.cpu = cpu->cpu,
	};
	struct wm_out out = WM_OUT_MEMORY;

	if (!size)
		return false;
	wm_out_bytes(&out, &record, sizeof(record));
	wm_out_bytes(&out, segment.parts[0].data, segment.parts[0].size);
	wm_out_bytes(&out, segment.parts[1].data, segment.parts[1].size);
	wm_out_repeat(&out, 0, record.size - size);
	wm_aux_area_release(&cpu->area, &segment);
	if (wm_drain_add_untimed(drain, &out))
		trace->bytes += size;
	else
		trace->gaps++;
	return true;
}

static bool take_all(struct wm_trace *trace, struct wm_drain *drain)
{
	bool any = false;

	wm_vec_each(cpu, &trace->cpus)
		any |= take(trace, cpu, drain);
	return any;
}

static uint64_t work(void *context, struct wm_drain *drain, enum wm_pass pass)
{
	struct wm_trace *trace = context;

	if (trace->mode == WM_TRACE_SAMPLED || pass == WM_PASS_CATCH_UP)
		return UINT64_MAX;
	if (pass == WM_PASS_LAST) {
		switch_tracer(trace, false);
		take_all(trace, drain);
	} else if (trace->mode == WM_TRACE_WHOLE) {
		/* The kernel turns a tracer off when its area is full, and leaves it so. */
		if (wm_drain_room(drain) && take_all(trace, drain))
			switch_tracer(trace, true);
	} else if (__atomic_exchange_n(&trace->snapshot_wanted, false, __ATOMIC_RELAXED)) {
		switch_tracer(trace, false);
		take_all(trace, drain);
		switch_tracer(trace, true);
	}
	return UINT64_MAX;
}

static void watch(void *context, const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_trace *trace = context;
	struct wm_record record;

	if (wm_header_at(bytes).type == WM_RECORD_AUX && wm_record_decode(layout, bytes, &record))
		trace->gaps += (record.aux.flags & (WM_AUX_TRUNCATED | WM_AUX_PARTIAL)) != 0;
}

int wm_trace_add_source(struct wm_trace *trace, struct wm_record_context *context)
{
	static const struct wm_source_ops ops = { work, watch };

	return !trace->sampler ||
			       wm_vec_push(&context->sources, (struct wm_source){ &ops, trace, 0 })
		       ? 0
		       : -ENOMEM;
}

void wm_trace_ask_for_snapshot(struct wm_trace *trace)
{
	__atomic_store_n(&trace->snapshot_wanted, true, __ATOMIC_RELAXED);
}

void wm_trace_warn(const struct wm_trace *trace, struct wm_warnings *warnings)
{
	if (trace->gaps)
		wm_warn(warnings,
			"the trace came faster than it could be kept, and has gaps (%" PRIu64
			"); give it more room, as with -m ,64M",
			trace->gaps);
}
