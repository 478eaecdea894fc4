#include "analysis/script/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "analysis/script/branches.h"
#include "analysis/script/sample_text.h"
#include "base/text/escape.h"

static void write_mapping(const struct wm_record *record, struct wm_out *out)
{
	const struct wm_mmap *map = &record->mmap;
	char id[WM_BUILD_ID_TEXT];

	wm_out_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, map->pid, map->tid,
		      map->start, map->length, map->offset);
	if (record->header.type == WM_RECORD_MMAP) {
		wm_out_text(out, record->header.misc & WM_MISC_MMAP_DATA ? "]: r " : "]: x ");
	} else {
		if (record->header.misc & WM_MISC_MMAP_BUILD_ID)
			wm_out_printf(out, " <%s>", wm_build_id_text(&map->build_id, id));
		else
			wm_out_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, map->inode.major,
				      map->inode.minor, map->inode.number, map->inode.generation);
		wm_out_printf(out, "]: %c%c%c%c ", map->prot & PROT_READ ? 'r' : '-',
			      map->prot & PROT_WRITE ? 'w' : '-', map->prot & PROT_EXEC ? 'x' : '-',
			      map->flags & MAP_SHARED ? 's' : 'p');
	}
	wm_out_plain(out, map->path);
}

static void write_switch(const struct wm_record *record, struct wm_out *out)
{
	bool leaves = record->header.misc & WM_MISC_SWITCH_OUT;
	bool preempted = leaves && record->header.misc & WM_MISC_SWITCH_OUT_PREEMPT;

	wm_out_printf(out, " %-11s", preempted ? "OUT preempt" : leaves ? "OUT" : "IN");
	if (record->header.type == WM_RECORD_SWITCH_CPU_WIDE)
		wm_out_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev",
			      record->thread.pid, record->thread.tid);
}

static void write_namespaces(const struct wm_record *record, struct wm_out *out)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	const wm_word *links = record->namespaces.links.items;

	wm_out_printf(out, " %d/%d - nr_namespaces: %" PRIu64 " [", record->namespaces.pid,
		      record->namespaces.tid, record->namespaces.count);
	for (size_t i = 0; i < record->namespaces.count; i++)
		wm_out_printf(out, "%s%zu/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "", i,
			      i < WM_COUNT(names) ? names[i] : "unknown", links[2 * i],
			      links[2 * i + 1]);
	wm_out_char(out, ']');
}

static void write_chain(struct wm_words chain, struct wm_out *out)
{
	for (size_t i = 0; i < chain.count; i++) {
		wm_out_text(out, i ? "," : " chain:");
		wm_out_hex(out, chain.items[i], 0, ' ');
	}
}

/* As it is stored, without names. */
static void write_sample(const struct wm_header *header, const struct wm_entry *entry,
			 struct wm_out *out)
{
	const struct wm_event *event = &header->events.items[entry->event];
	const struct wm_sample *sample = &entry->record.sample;
	uint64_t fields =
		wm_fields_of((struct wm_field_choice){ .added = UINT64_MAX }, &event->attr);

	wm_out_char(out, ' ');
	wm_out_plain(out, event->name);
	wm_out_printf(out, " %d/%d: %#" PRIx64 " period: %" PRIu64, sample->pid, sample->tid,
		      sample->ip, sample->period);
	wm_write_memory_fields(sample, &event->attr, fields, out);
	write_chain(sample->callchain, out);
	if (sample->stack.size)
		wm_out_printf(out, " stack:%" PRIu64 "/%zu", sample->stack_used,
			      sample->stack.size);
	wm_write_register_fields(sample, &event->attr, header->arch, fields, out);
	wm_write_branches(&sample->branches, fields & WM_FIELD(BRSTACK), NULL, NULL, out);
	wm_write_last_fields(sample, &event->attr, fields, out);
}

static void write_task_record(const struct wm_record *r, struct wm_out *out)
{
	switch (r->header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		write_mapping(r, out);
		break;
	case WM_RECORD_COMM:
		wm_out_text(out, r->header.misc & WM_MISC_COMM_EXEC ? " exec: " : ": ");
		wm_out_plain(out, r->comm.name);
		wm_out_printf(out, ":%d/%d", r->comm.pid, r->comm.tid);
		break;
	case WM_RECORD_FORK:
	case WM_RECORD_EXIT:
		wm_out_printf(out, "(%d:%d):(%d:%d)", r->task.pid, r->task.tid, r->task.ppid,
			      r->task.ptid);
		break;
	case WM_RECORD_SWITCH:
	case WM_RECORD_SWITCH_CPU_WIDE:
		write_switch(r, out);
		break;
	case WM_RECORD_READ:
	case WM_RECORD_ITRACE_START:
		wm_out_printf(out, " pid: %d tid: %d", r->thread.pid, r->thread.tid);
		break;
	case WM_RECORD_NAMESPACES:
		write_namespaces(r, out);
		break;
	case WM_RECORD_CGROUP:
		wm_out_printf(out, " cgroup: %" PRIu64 " ", r->cgroup.id);
		wm_out_plain(out, r->cgroup.path);
		break;
	case WM_RECORD_CALLCHAIN_DEFERRED:
		wm_out_printf(out, " cookie: %#" PRIx64, r->cookie);
		write_chain(r->sample.callchain, out);
		break;
	}
}

static void write_text_poke(const struct wm_record *record, struct wm_out *out)
{
	const uint8_t *bytes = record->text_poke.bytes.data;
	size_t old_size = record->text_poke.old_size;

	wm_out_printf(out, " addr %" PRIx64 " old ", record->text_poke.address);
	wm_write_hex_bytes((struct wm_bytes){ bytes, old_size }, out);
	wm_out_text(out, " new ");
	wm_write_hex_bytes((struct wm_bytes){ bytes + old_size, record->text_poke.new_size }, out);
}

static void write_system_record(const struct wm_record *r, struct wm_out *out)
{
	switch (r->header.type) {
	case WM_RECORD_LOST:
	case WM_RECORD_LOST_SAMPLES:
		wm_out_printf(out, " lost %" PRIu64, r->lost.count);
		break;
	case WM_RECORD_THROTTLE:
	case WM_RECORD_UNTHROTTLE:
		wm_out_printf(out, " id: %" PRIu64 " stream_id: %" PRIu64, r->throttle.id,
			      r->throttle.stream_id);
		break;
	case WM_RECORD_AUX:
		wm_out_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64,
			      r->aux.offset, r->aux.size, r->aux.flags);
		break;
	case WM_RECORD_AUX_OUTPUT_HW_ID:
		wm_out_printf(out, " hw_id: %#" PRIx64, r->hw_id);
		break;
	case WM_RECORD_KSYMBOL:
		wm_out_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ",
			      r->ksymbol.address, r->ksymbol.length, r->ksymbol.type,
			      r->ksymbol.flags);
		wm_out_plain(out, r->ksymbol.name);
		break;
	case WM_RECORD_BPF_EVENT:
		wm_out_printf(out, " type %u, flags %u, id %u, tag ", r->bpf.type, r->bpf.flags,
			      r->bpf.id);
		wm_write_hex_bytes(r->bpf.tag, out);
		break;
	case WM_RECORD_TEXT_POKE:
		write_text_poke(r, out);
		break;
	}
}

/* The numbers that a tool's record begins with: each a name, then q for 64 bits or l for 32. */
static const char *tool_fields(uint32_t type)
{
	static const char *const layouts[] = {
		[WM_RECORD_HEADER_EVENT_TYPE] = "id:q",
		[WM_RECORD_ID_INDEX] = "entries:q",
		[WM_RECORD_AUXTRACE_INFO] = "type:l",
		[WM_RECORD_AUXTRACE] = "size:q offset:q reference:q idx:l tid:l cpu:l",
		[WM_RECORD_AUXTRACE_ERROR] = "type:l code:l cpu:l pid:l tid:l",
		[WM_RECORD_THREAD_MAP] = "threads:q",
		[WM_RECORD_STAT_CONFIG] = "terms:q",
		[WM_RECORD_STAT] = "id:q cpu:l thread:l value:q enabled:q running:q",
		[WM_RECORD_STAT_ROUND] = "type:q time:q",
		[WM_RECORD_EVENT_UPDATE] = "type:q id:q",
		[WM_RECORD_TIME_CONV] = "shift:q mult:q zero:q",
	};

	return type < WM_COUNT(layouts) ? layouts[type] : NULL;
}

static void write_numbers(const char *layout, struct wm_cursor *cur, struct wm_out *out)
{
	for (const char *colon; (colon = strchr(layout, ':')); layout = colon + 2) {
		wm_out_bytes(out, layout, (size_t)(colon + 1 - layout));
		if (colon[1] == 'q')
			wm_out_printf(out, " %" PRIu64, wm_cursor_u64(cur));
		else
			wm_out_printf(out, " %d", (int32_t)wm_cursor_u32(cur));
	}
}

static void write_tool_record(const struct wm_header *header, const struct wm_entry *entry,
			      struct wm_out *out)
{
	/* A build id's only numbers are in its header, which is in our byte order by now. */
	struct wm_cursor whole = wm_cursor_over(entry->bytes.data, entry->bytes.size, false);
	struct wm_cursor body = wm_cursor_over(whole.at, whole.left, header->swapped);
	uint32_t type = entry->record.header.type;
	struct wm_file_note note;
	char id[WM_BUILD_ID_TEXT];

	wm_cursor_take(&body, sizeof(struct wm_record_header));
	wm_out_char(out, ' ');
	if (tool_fields(type)) {
		write_numbers(tool_fields(type), &body, out);
	} else if (type == WM_RECORD_HEADER_BUILD_ID && wm_file_note_decode(&whole, &note)) {
		wm_out_printf(out, "<%s> ", wm_build_id_text(&note.build_id, id));
		wm_out_plain(out, note.path);
	} else if (type == WM_RECORD_HEADER_FEATURE) {
		const char *name = wm_feature_name((uint32_t)wm_cursor_u64(&body));

		wm_out_text(out, name ? name : "unknown");
	} else {
		wm_out_printf(out, "(%zu bytes)", entry->bytes.size);
	}
}

void wm_write_record(const struct wm_header *header, const struct wm_entry *entry,
		     struct wm_out *out)
{
	const struct wm_record *record = &entry->record;
	const char *name = wm_record_name(record->header.type);

	wm_out_text(out, "PERF_RECORD_");
	if (name)
		wm_out_text(out, name);
	else
		wm_out_printf(out, "UNKNOWN type %" PRIu32, record->header.type);
	if (!wm_is_kernel_record(record->header.type)) {
		write_tool_record(header, entry, out);
	} else if (record->header.type == WM_RECORD_SAMPLE) {
		write_sample(header, entry, out);
	} else {
		write_task_record(record, out);
		write_system_record(record, out);
	}
	if (record->header.type == WM_RECORD_READ)
		wm_write_counts(&record->sample.read,
				header->events.items[entry->event].attr.read_format, out);
}
