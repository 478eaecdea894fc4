#include "abi/codec.h"

#include <errno.h>

#include "abi/fields.h"
#include "base/memory.h"

#define TRAILER_FIELDS                                                                         \
	(WM_SAMPLE_TID | WM_SAMPLE_TIME | WM_SAMPLE_ID | WM_SAMPLE_STREAM_ID | WM_SAMPLE_CPU | \
	 WM_SAMPLE_IDENTIFIER)
/* Those of a word each, with which a sample starts. */
#define FIXED_FIELDS (TRAILER_FIELDS | WM_SAMPLE_IP | WM_SAMPLE_ADDR | WM_SAMPLE_PERIOD)
#define PLAIN_FIELDS (FIXED_FIELDS | WM_SAMPLE_CALLCHAIN)

WM_INLINE void u64_if(struct codec *codec, uint64_t present, uint64_t *value)
{
	if (present)
		u64(codec, value);
}

WM_INLINE void pid_and_tid(struct codec *codec, int32_t *pid, int32_t *tid)
{
	s32(codec, pid);
	s32(codec, tid);
}

WM_INLINE size_t read_row_width(uint64_t format)
{
	return 1 + !!(format & WM_READ_ID) + !!(format & WM_READ_LOST);
}

WM_INLINE void read_row_tail(struct codec *codec, uint64_t format, struct wm_read_value *row)
{
	u64_if(codec, format & WM_READ_ID, &row->id);
	u64_if(codec, format & WM_READ_LOST, &row->lost);
}

WM_INLINE void read_values(struct codec *codec, uint64_t format, struct wm_read *read)
{
	bool group = format & WM_READ_GROUP;

	u64(codec, group ? &read->count : &read->single.value);
	u64_if(codec, format & WM_READ_TIME_ENABLED, &read->time_enabled);
	u64_if(codec, format & WM_READ_TIME_RUNNING, &read->time_running);
	if (group) {
		words(codec, &read->rows, read->count, read_row_width(format));
	} else {
		read_row_tail(codec, format, &read->single);
		read->count = 1;
	}
}

/* The size covers padding to a whole word, which a decoder cannot tell from data. */
WM_INLINE void raw_data(struct codec *codec, struct wm_bytes *raw)
{
	uint32_t size = (uint32_t)(WM_ALIGN_UP(raw->size + sizeof(size), 8) - sizeof(size));

	u32(codec, &size);
	bytes(codec, raw, codec->direction == ENCODE ? raw->size : size);
	final_padding(codec);
}

WM_INLINE void branch_stack(struct codec *codec, uint64_t type, struct wm_branches *branches)
{
	static const uint8_t flag_widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3, 0 };

	u64(codec, &branches->count);
	u64_if(codec, type & WM_BRANCH_HW_INDEX, &branches->hw_index);
	words(codec, &branches->entries, branches->count, WM_BRANCH_WORDS);
	if (type & WM_BRANCH_COUNTERS)
		words(codec, &branches->counters, branches->count, 1);
	if (codec->direction != SWAP)
		return;
	for (size_t i = WM_BRANCH_WORDS - 1; i < branches->entries.count; i += WM_BRANCH_WORDS)
		((wm_word *)branches->entries.items)[i] =
			wm_mirror_bit_fields(branches->entries.items[i], flag_widths);
}

WM_INLINE void registers(struct codec *codec, uint32_t count, struct wm_regs *regs)
{
	u64(codec, &regs->abi);
	/* Later bits announce more registers, which would be taken for the next fields. */
	if (regs->abi > WM_REGS_64)
		wm_cursor_fail(&codec->cur);
	if (regs->abi != WM_REGS_NONE)
		words(codec, &regs->values, count, 1);
}

WM_INLINE void stack_copy(struct codec *codec, struct wm_sample *sample)
{
	counted_bytes(codec, &sample->stack);
	u64_if(codec, sample->stack.size, &sample->stack_used);
	if (sample->stack_used > sample->stack.size)
		wm_cursor_fail(&codec->cur);
}

/* The fields that a sample and a trailer share, in the same order, around a sample's addr. */
WM_INLINE void whose_and_when(struct codec *codec, uint64_t type, struct wm_sample *sample)
{
	if (type & WM_SAMPLE_TID)
		pid_and_tid(codec, &sample->pid, &sample->tid);
	u64_if(codec, type & WM_SAMPLE_TIME, &sample->time);
	u64_if(codec, type & WM_SAMPLE_ADDR, &sample->addr);
	u64_if(codec, type & WM_SAMPLE_ID, &sample->id);
	u64_if(codec, type & WM_SAMPLE_STREAM_ID, &sample->stream_id);
	if (type & WM_SAMPLE_CPU) {
		s32(codec, &sample->cpu);
		padding(codec, sizeof(uint32_t));
	}
}

WM_INLINE void trailer(struct codec *codec, uint64_t type, struct wm_sample *sample)
{
	whose_and_when(codec, type & TRAILER_FIELDS, sample);
	u64_if(codec, type & WM_SAMPLE_IDENTIFIER, &sample->id);
}

WM_INLINE void sample_body(struct codec *codec, const struct wm_layout *layout,
			   struct wm_sample *sample)
{
	uint64_t type = layout->sample_type;

	u64_if(codec, type & WM_SAMPLE_IDENTIFIER, &sample->id);
	u64_if(codec, type & WM_SAMPLE_IP, &sample->ip);
	whose_and_when(codec, type, sample);
	u64_if(codec, type & WM_SAMPLE_PERIOD, &sample->period);
	if (type & WM_SAMPLE_READ)
		read_values(codec, layout->read_format, &sample->read);
	if (type & WM_SAMPLE_CALLCHAIN)
		counted_words(codec, &sample->callchain);
	if (wm_likely(!(type & ~PLAIN_FIELDS)))
		return;
	if (type & WM_SAMPLE_RAW)
		raw_data(codec, &sample->raw);
	if (type & WM_SAMPLE_BRANCH_STACK)
		branch_stack(codec, layout->branch_sample_type, &sample->branches);
	if (type & WM_SAMPLE_REGS_USER)
		registers(codec, layout->regs_user_count, &sample->regs_user);
	if (type & WM_SAMPLE_STACK_USER)
		stack_copy(codec, sample);
	u64_if(codec, type & (WM_SAMPLE_WEIGHT | WM_SAMPLE_WEIGHT_STRUCT), &sample->weight);
	u64_if(codec, type & WM_SAMPLE_DATA_SRC, &sample->data_src);
	u64_if(codec, type & WM_SAMPLE_TRANSACTION, &sample->transaction);
	if (type & WM_SAMPLE_REGS_INTR)
		registers(codec, layout->regs_intr_count, &sample->regs_intr);
	u64_if(codec, type & WM_SAMPLE_PHYS_ADDR, &sample->phys_addr);
	u64_if(codec, type & WM_SAMPLE_CGROUP, &sample->cgroup);
	u64_if(codec, type & WM_SAMPLE_DATA_PAGE_SIZE, &sample->data_page_size);
	u64_if(codec, type & WM_SAMPLE_CODE_PAGE_SIZE, &sample->code_page_size);
	if (type & WM_SAMPLE_AUX)
		counted_bytes(codec, &sample->aux);
}

/* A size byte, three reserved ones, then the id. */
WM_INLINE void mapped_build_id(struct codec *codec, struct wm_build_id *id)
{
	uint8_t packed[4 + WM_BUILD_ID_MAX] = { (uint8_t)id->size };
	struct wm_bytes field = { packed, sizeof(packed) };

	memcpy(packed + 4, id->bytes, WM_BUILD_ID_MAX);
	bytes(codec, &field, sizeof(packed));
	if (field.size)
		*id = wm_build_id_from(field.data + 4, field.data[0]);
}

WM_INLINE void mmap_body(struct codec *codec, struct wm_record_header header, struct wm_mmap *map)
{
	pid_and_tid(codec, &map->pid, &map->tid);
	u64(codec, &map->start);
	u64(codec, &map->length);
	u64(codec, &map->offset);
	if (header.type == WM_RECORD_MMAP2) {
		if (header.misc & WM_MISC_MMAP_BUILD_ID) {
			mapped_build_id(codec, &map->build_id);
		} else {
			u32(codec, &map->inode.major);
			u32(codec, &map->inode.minor);
			u64(codec, &map->inode.number);
			u64(codec, &map->inode.generation);
		}
		u32(codec, &map->prot);
		u32(codec, &map->flags);
	}
	final_string(codec, &map->path);
}

/* Records about processes and threads. */
WM_INLINE void task_body(struct codec *codec, const struct wm_layout *layout, struct wm_record *r)
{
	switch (r->header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		mmap_body(codec, r->header, &r->mmap);
		break;
	case WM_RECORD_COMM:
		pid_and_tid(codec, &r->comm.pid, &r->comm.tid);
		final_string(codec, &r->comm.name);
		break;
	case WM_RECORD_FORK:
	case WM_RECORD_EXIT:
		s32(codec, &r->task.pid);
		s32(codec, &r->task.ppid);
		s32(codec, &r->task.tid);
		s32(codec, &r->task.ptid);
		u64(codec, &r->task.time);
		break;
	case WM_RECORD_READ:
		pid_and_tid(codec, &r->thread.pid, &r->thread.tid);
		read_values(codec, layout->read_format, &r->sample.read);
		break;
	case WM_RECORD_ITRACE_START:
	case WM_RECORD_SWITCH_CPU_WIDE:
		pid_and_tid(codec, &r->thread.pid, &r->thread.tid);
		break;
	case WM_RECORD_NAMESPACES:
		pid_and_tid(codec, &r->namespaces.pid, &r->namespaces.tid);
		u64(codec, &r->namespaces.count);
		words(codec, &r->namespaces.links, r->namespaces.count, 2);
		break;
	case WM_RECORD_CGROUP:
		u64(codec, &r->cgroup.id);
		final_string(codec, &r->cgroup.path);
		break;
	case WM_RECORD_CALLCHAIN_DEFERRED:
		u64(codec, &r->cookie);
		counted_words(codec, &r->sample.callchain);
		break;
	}
}

/* Records about the event itself, and about the kernel's code. */
WM_INLINE void system_body(struct codec *codec, struct wm_record *r)
{
	switch (r->header.type) {
	case WM_RECORD_LOST:
	case WM_RECORD_LOST_SAMPLES:
		u64_if(codec, r->header.type == WM_RECORD_LOST, &r->lost.id);
		u64(codec, &r->lost.count);
		break;
	case WM_RECORD_THROTTLE:
	case WM_RECORD_UNTHROTTLE:
		u64(codec, &r->throttle.time);
		u64(codec, &r->throttle.id);
		u64(codec, &r->throttle.stream_id);
		break;
	case WM_RECORD_AUX:
		u64(codec, &r->aux.offset);
		u64(codec, &r->aux.size);
		u64(codec, &r->aux.flags);
		break;
	case WM_RECORD_AUX_OUTPUT_HW_ID:
		u64(codec, &r->hw_id);
		break;
	case WM_RECORD_KSYMBOL:
		u64(codec, &r->ksymbol.address);
		u32(codec, &r->ksymbol.length);
		u16(codec, &r->ksymbol.type);
		u16(codec, &r->ksymbol.flags);
		final_string(codec, &r->ksymbol.name);
		break;
	case WM_RECORD_BPF_EVENT:
		u16(codec, &r->bpf.type);
		u16(codec, &r->bpf.flags);
		u32(codec, &r->bpf.id);
		bytes(codec, &r->bpf.tag, 8);
		break;
	case WM_RECORD_TEXT_POKE:
		u64(codec, &r->text_poke.address);
		u16(codec, &r->text_poke.old_size);
		u16(codec, &r->text_poke.new_size);
		bytes(codec, &r->text_poke.bytes, r->text_poke.old_size + r->text_poke.new_size);
		final_padding(codec);
		break;
	}
}

WM_INLINE void record_body(struct codec *codec, const struct wm_layout *layout, struct wm_record *r)
{
	if (wm_likely(r->header.type == WM_RECORD_SAMPLE)) {
		sample_body(codec, layout, &r->sample);
		return;
	}
	task_body(codec, layout, r);
	system_body(codec, r);
	/* Some tools leave the trailer off the records that they make up. */
	if (!layout->trailer_size ||
	    (codec->direction != ENCODE && codec->cur.left < layout->trailer_size))
		return;
	if (codec->direction != ENCODE)
		padding(codec, codec->cur.left - layout->trailer_size);
	trailer(codec, layout->sample_type, &r->sample);
}

WM_INLINE bool decode(enum direction direction, const struct wm_layout *layout, const uint8_t *from,
		      struct wm_record *record)
{
	struct wm_record_header header = wm_header_at(from);
	struct codec codec = { direction, wm_cursor_over(from, header.size, direction == SWAP) };

	wm_clear(record, sizeof(*record));
	record->header = header;
	record->sample.pid = record->sample.tid = record->sample.cpu = -1;
	padding(&codec, sizeof(header));
	if (wm_is_kernel_record(header.type))
		record_body(&codec, layout, record);
	return !codec.cur.overrun;
}

bool wm_record_decode(const struct wm_layout *layout, const uint8_t *bytes,
		      struct wm_record *record)
{
	return decode(DECODE, layout, bytes, record);
}

bool wm_record_swap(const struct wm_layout *layout, uint8_t *bytes)
{
	struct wm_record record;

	return decode(SWAP, layout, bytes, &record);
}

int wm_record_encode(const struct wm_layout *layout, const struct wm_record *record,
		     struct wm_out *out)
{
	/*
	 * With room made first, no flush comes between the header and the size that it gets last.
	 */
	if (out->capacity - out->size <= WM_RECORD_MAX_SIZE + 1 &&
	    !wm_out_make_room(out, WM_RECORD_MAX_SIZE + 1))
		return out->error;

	struct wm_out held = *out;
	struct codec codec = { ENCODE, .out = &held, .start = out->size };
	struct wm_record copy = *record;

	held.fd = -1;
	padding(&codec, sizeof(copy.header));
	record_body(&codec, layout, &copy);
	held.fd = out->fd;
	*out = held;
	if (out->error || out->size - codec.start > WM_RECORD_MAX_SIZE) {
		out->size = codec.start;
		return out->error ? out->error : -E2BIG;
	}
	copy.header.size = (uint16_t)(out->size - codec.start);
	memcpy(out->data + codec.start, &copy.header, sizeof(copy.header));
	return 0;
}

/* In what stack_copy describes, the part that a record can do without. */
static struct wm_bytes unused_stack(const struct wm_sample *sample)
{
	size_t used = WM_ALIGN_UP(sample->stack_used, sizeof(wm_word));

	if (used >= sample->stack.size)
		return (struct wm_bytes){};
	/* An empty copy is not followed by the count of its used bytes. */
	return (struct wm_bytes){ sample->stack.data + used,
				  sample->stack.size - used + (used ? 0 : sizeof(wm_word)) };
}

/* Encoding would do the same, but with a second copy of the stack. */
uint8_t *wm_record_copy_trimmed(const struct wm_layout *layout, const uint8_t *bytes)
{
	struct wm_record_header header = wm_header_at(bytes);
	struct wm_bytes gap = {};
	struct wm_record record;

	if (header.type == WM_RECORD_SAMPLE && layout->sample_type & WM_SAMPLE_STACK_USER &&
	    wm_record_decode(layout, bytes, &record))
		gap = unused_stack(&record.sample);
	header.size -= (uint16_t)gap.size;

	uint8_t *copy = malloc(header.size);
	size_t before = gap.size ? (size_t)(gap.data - bytes) : header.size;

	if (copy)
		memcpy(copy, bytes, before);
	if (!copy || !gap.size)
		return copy;

	uint64_t kept = (uint64_t)(gap.data - record.sample.stack.data);

	memcpy(copy + before, gap.data + gap.size, header.size - before);
	memcpy(copy + before - kept - sizeof(kept), &kept, sizeof(kept));
	memcpy(copy, &header, sizeof(header));
	return copy;
}

/* Finds fields by decoding a ruler: words that each hold their distance from an end, twice over. */
static void locate_fields(struct wm_layout *layout)
{
	enum { RULER_WORDS = 9 };
	const uint64_t both_halves = WM_BIT(32) + 1;
	uint64_t from_start[RULER_WORDS], from_end[RULER_WORDS], type = layout->sample_type;
	struct wm_sample sample = {}, tail = {};

	for (size_t i = 0; i < RULER_WORDS; i++) {
		from_start[i] =
			(sizeof(struct wm_record_header) + i * sizeof(uint64_t)) * both_halves;
		from_end[i] = layout->trailer_size - i * sizeof(uint64_t);
	}

	struct codec codec = { DECODE, wm_cursor_over(from_start, sizeof(from_start), false) };
	uint32_t plain_size =
		sizeof(struct wm_record_header) + 8 * __builtin_popcountll(type & PLAIN_FIELDS);

	sample_body(&codec, &(struct wm_layout){ .sample_type = type & FIXED_FIELDS }, &sample);
	codec.cur = wm_cursor_over(from_end, layout->trailer_size, false);
	trailer(&codec, type, &tail);
	/* The identifier has the same place in every layout, so it is the id to look for. */
	if (type & WM_SAMPLE_IDENTIFIER)
		sample.id = from_start[0];
	layout->time = (struct wm_field_place){ (uint32_t)sample.time, (uint32_t)tail.time };
	layout->id = (struct wm_field_place){ (uint32_t)sample.id, (uint32_t)tail.id };
	layout->at = (struct wm_sample_places){ (uint32_t)sample.ip, (uint32_t)sample.pid,
						(uint32_t)sample.cpu, (uint32_t)sample.period,
						type & WM_SAMPLE_READ ? UINT32_MAX : plain_size };
}

struct wm_layout wm_layout_of(const struct wm_attr *attr)
{
	struct wm_layout layout = {
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_sample_type = attr->branch_sample_type,
		.regs_user_count = __builtin_popcountll(attr->sample_regs_user),
		.regs_intr_count = __builtin_popcountll(attr->sample_regs_intr),
		.is_plain = !(attr->sample_type & ~PLAIN_FIELDS),
	};

	if (attr->flags & WM_ATTR_SAMPLE_ID_ALL)
		layout.trailer_size = 8 * __builtin_popcountll(attr->sample_type & TRAILER_FIELDS);
	locate_fields(&layout);
	return layout;
}

bool wm_read_decode(uint64_t read_format, struct wm_bytes bytes, struct wm_read *read)
{
	struct codec codec = { DECODE, wm_cursor_over(bytes.data, bytes.size, false) };

	*read = (struct wm_read){};
	read_values(&codec, read_format, read);
	return !codec.cur.overrun;
}

struct wm_read_value wm_read_value(const struct wm_read *read, uint64_t read_format, size_t index)
{
	if (!(read_format & WM_READ_GROUP))
		return read->single;

	size_t width = read_row_width(read_format);
	const wm_word *start = read->rows.items + index * width;
	struct codec codec = { DECODE, wm_cursor_over(start, width * sizeof(wm_word), false) };
	struct wm_read_value row = {};

	u64(&codec, &row.value);
	read_row_tail(&codec, read_format, &row);
	return row;
}
