/*
 * Random kernel records, laid out from the kernel's description without the help of abi/codec.c:
 * in both byte orders, and with what decoding them must give.
 */
#pragma once

#include "abi/record.h"
#include "base/random.h"

struct specimen {
	uint64_t seed;
	struct wm_attr attr;
	struct wm_record wanted; /* points into bytes */
	size_t size;
	uint8_t bytes[4096];
	uint8_t big_endian[4096];
};

static uint64_t below(struct specimen *s, uint64_t limit)
{
	return wm_random(&s->seed) % limit;
}

static uint64_t put(struct specimen *s, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		s->bytes[s->size + i] = s->big_endian[s->size + size - 1 - i] =
			(uint8_t)(value >> 8 * i);
	s->size += size;
	return value;
}

/* Gives a field a random value, and appends it. */
#define FIELD(field) ((field) = (__typeof__(field))put(s, sizeof(field), wm_random(&s->seed)))
#define FIELD_IF(present, field) ((present) ? (void)FIELD(field) : (void)0)

static struct wm_bytes put_bytes(struct specimen *s, size_t size)
{
	for (size_t i = 0; i < size; i++)
		put(s, 1, 1 + below(s, 255));
	return (struct wm_bytes){ s->bytes + s->size - size, size };
}

static struct wm_words put_words(struct specimen *s, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(s, 8, wm_random(&s->seed));
	return (struct wm_words){ (const wm_word *)(s->bytes + s->size) - count, count };
}

static void put_padding(struct specimen *s)
{
	put(s, -s->size % 8, 0);
}

static const char *put_string(struct specimen *s)
{
	const char *text = (const char *)put_bytes(s, below(s, 40)).data;

	put(s, 1, 0);
	put_padding(s);
	return text;
}

static void put_read(struct specimen *s, struct wm_read *read)
{
	uint64_t format = s->attr.read_format;
	bool group = format & WM_READ_GROUP, id = format & WM_READ_ID, lost = format & WM_READ_LOST;

	read->count = group ? put(s, 8, below(s, 5)) : 1;
	FIELD_IF(!group, read->single.value);
	FIELD_IF(format & WM_READ_TIME_ENABLED, read->time_enabled);
	FIELD_IF(format & WM_READ_TIME_RUNNING, read->time_running);
	FIELD_IF(!group && id, read->single.id);
	FIELD_IF(!group && lost, read->single.lost);
	if (group)
		read->rows = put_words(s, read->count * (1 + id + lost));
}

static void put_branches(struct specimen *s, struct wm_branches *branches)
{
	branches->count = put(s, 8, below(s, 5));
	FIELD_IF(s->attr.branch_sample_type & WM_BRANCH_HW_INDEX, branches->hw_index);
	branches->entries = (struct wm_words){ put_words(s, 0).items, 3 * branches->count };
	for (size_t i = 0; i < branches->count; i++) {
		uint64_t mispredicted = below(s, 2), cycles = below(s, 1 << 16);
		uint64_t from_the_top = __builtin_bswap64(mispredicted << 63 | cycles << 44);

		put_words(s, 2);
		put(s, 8, mispredicted | cycles << 4);
		memcpy(s->big_endian + s->size - 8, &from_the_top, 8);
	}
	if (s->attr.branch_sample_type & WM_BRANCH_COUNTERS)
		branches->counters = put_words(s, branches->count);
}

static void put_registers(struct specimen *s, uint64_t mask, struct wm_regs *regs)
{
	regs->abi = put(s, 8, below(s, 3));
	if (regs->abi)
		regs->values = put_words(s, __builtin_popcountll(mask));
}

static void put_whose_and_when(struct specimen *s, uint64_t type, uint64_t id)
{
	struct wm_sample *sample = &s->wanted.sample;

	FIELD_IF(type & WM_SAMPLE_TID, sample->pid);
	FIELD_IF(type & WM_SAMPLE_TID, sample->tid);
	FIELD_IF(type & WM_SAMPLE_TIME, sample->time);
	FIELD_IF(type & WM_SAMPLE_ADDR, sample->addr);
	if (type & WM_SAMPLE_ID)
		sample->id = put(s, 8, id);
	FIELD_IF(type & WM_SAMPLE_STREAM_ID, sample->stream_id);
	FIELD_IF(type & WM_SAMPLE_CPU, sample->cpu);
	put_padding(s);
}

static void put_sample(struct specimen *s, uint64_t id)
{
	struct wm_sample *sample = &s->wanted.sample;
	uint64_t type = s->attr.sample_type;

	if (type & WM_SAMPLE_IDENTIFIER)
		sample->id = put(s, 8, id);
	FIELD_IF(type & WM_SAMPLE_IP, sample->ip);
	put_whose_and_when(s, type, id);
	FIELD_IF(type & WM_SAMPLE_PERIOD, sample->period);
	if (type & WM_SAMPLE_READ)
		put_read(s, &sample->read);
	if (type & WM_SAMPLE_CALLCHAIN)
		sample->callchain = put_words(s, put(s, 8, below(s, 9)));
	if (type & WM_SAMPLE_RAW)
		sample->raw = put_bytes(s, put(s, 4, 4 + 8 * below(s, 5)));
	if (type & WM_SAMPLE_BRANCH_STACK)
		put_branches(s, &sample->branches);
	if (type & WM_SAMPLE_REGS_USER)
		put_registers(s, s->attr.sample_regs_user, &sample->regs_user);
	if (type & WM_SAMPLE_STACK_USER)
		sample->stack = put_bytes(s, put(s, 8, 8 * below(s, 5)));
	if (sample->stack.size)
		sample->stack_used = put(s, 8, below(s, sample->stack.size + 1));
	FIELD_IF(type & (WM_SAMPLE_WEIGHT | WM_SAMPLE_WEIGHT_STRUCT), sample->weight);
	FIELD_IF(type & WM_SAMPLE_DATA_SRC, sample->data_src);
	FIELD_IF(type & WM_SAMPLE_TRANSACTION, sample->transaction);
	if (type & WM_SAMPLE_REGS_INTR)
		put_registers(s, s->attr.sample_regs_intr, &sample->regs_intr);
	FIELD_IF(type & WM_SAMPLE_PHYS_ADDR, sample->phys_addr);
	FIELD_IF(type & WM_SAMPLE_CGROUP, sample->cgroup);
	FIELD_IF(type & WM_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	FIELD_IF(type & WM_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (type & WM_SAMPLE_AUX)
		sample->aux = put_bytes(s, put(s, 8, 8 * below(s, 5)));
}

static void put_mmap(struct specimen *s, struct wm_mmap *map)
{
	bool second = s->wanted.header.type == WM_RECORD_MMAP2;

	FIELD(map->pid), FIELD(map->tid), FIELD(map->start), FIELD(map->length), FIELD(map->offset);
	if (second && s->wanted.header.misc & WM_MISC_MMAP_BUILD_ID) {
		map->build_id.size = put(s, 1, below(s, WM_BUILD_ID_MAX + 1));
		put(s, 3, 0);
		for (size_t i = 0; i < WM_BUILD_ID_MAX; i++)
			map->build_id.bytes[i] =
				(uint8_t)put(s, 1, i < map->build_id.size ? below(s, 256) : 0);
	} else if (second) {
		FIELD(map->inode.major), FIELD(map->inode.minor);
		FIELD(map->inode.number), FIELD(map->inode.generation);
	}
	FIELD_IF(second, map->prot);
	FIELD_IF(second, map->flags);
	map->path = put_string(s);
}

static void put_other(struct specimen *s, struct wm_record *r)
{
	switch (r->header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		put_mmap(s, &r->mmap);
		break;
	case WM_RECORD_LOST:
		FIELD(r->lost.id), FIELD(r->lost.count);
		break;
	case WM_RECORD_COMM:
		FIELD(r->comm.pid), FIELD(r->comm.tid);
		r->comm.name = put_string(s);
		break;
	case WM_RECORD_EXIT:
	case WM_RECORD_FORK:
		FIELD(r->task.pid), FIELD(r->task.ppid), FIELD(r->task.tid), FIELD(r->task.ptid);
		FIELD(r->task.time);
		break;
	case WM_RECORD_THROTTLE:
	case WM_RECORD_UNTHROTTLE:
		FIELD(r->throttle.time), FIELD(r->throttle.id), FIELD(r->throttle.stream_id);
		break;
	case WM_RECORD_READ:
		FIELD(r->thread.pid), FIELD(r->thread.tid);
		put_read(s, &r->sample.read);
		break;
	case WM_RECORD_AUX:
		FIELD(r->aux.offset), FIELD(r->aux.size), FIELD(r->aux.flags);
		break;
	case WM_RECORD_ITRACE_START:
	case WM_RECORD_SWITCH_CPU_WIDE:
		FIELD(r->thread.pid), FIELD(r->thread.tid);
		break;
	case WM_RECORD_LOST_SAMPLES:
		FIELD(r->lost.count);
		break;
	case WM_RECORD_NAMESPACES:
		FIELD(r->namespaces.pid), FIELD(r->namespaces.tid);
		r->namespaces.count = put(s, 8, below(s, 8));
		r->namespaces.links = put_words(s, 2 * r->namespaces.count);
		break;
	case WM_RECORD_KSYMBOL:
		FIELD(r->ksymbol.address), FIELD(r->ksymbol.length);
		FIELD(r->ksymbol.type), FIELD(r->ksymbol.flags);
		r->ksymbol.name = put_string(s);
		break;
	case WM_RECORD_BPF_EVENT:
		FIELD(r->bpf.type), FIELD(r->bpf.flags), FIELD(r->bpf.id);
		r->bpf.tag = put_bytes(s, 8);
		break;
	case WM_RECORD_CGROUP:
		FIELD(r->cgroup.id);
		r->cgroup.path = put_string(s);
		break;
	case WM_RECORD_TEXT_POKE:
		FIELD(r->text_poke.address);
		r->text_poke.old_size = (uint16_t)put(s, 2, below(s, 9));
		r->text_poke.new_size = (uint16_t)put(s, 2, below(s, 9));
		r->text_poke.bytes = put_bytes(s, r->text_poke.old_size + r->text_poke.new_size);
		put_padding(s);
		break;
	case WM_RECORD_AUX_OUTPUT_HW_ID:
		FIELD(r->hw_id);
		break;
	case WM_RECORD_CALLCHAIN_DEFERRED:
		FIELD(r->cookie);
		r->sample.callchain = put_words(s, put(s, 8, below(s, 9)));
		break;
	}
}

/* The header is in our byte order in both copies. */
static void make_specimen(struct specimen *s, uint32_t type, uint64_t seed)
{
	struct wm_record *r = &s->wanted;
	uint64_t id = wm_random(&seed);

	memset(r, 0, sizeof(*r));
	s->seed = seed;
	s->size = sizeof(r->header);
	s->attr.sample_type = below(s, 2 * WM_SAMPLE_WEIGHT_STRUCT);
	s->attr.read_format = below(s, 2 * WM_READ_LOST);
	s->attr.branch_sample_type = wm_random(&s->seed);
	s->attr.sample_regs_user = wm_random(&s->seed);
	s->attr.sample_regs_intr = wm_random(&s->seed);
	s->attr.flags = below(s, 4) ? WM_ATTR_SAMPLE_ID_ALL : 0;
	r->header = (struct wm_record_header){ type, (uint16_t)wm_random(&s->seed) };
	r->sample.pid = r->sample.tid = r->sample.cpu = -1;
	if (type == WM_RECORD_SAMPLE)
		put_sample(s, id);
	else
		put_other(s, r);
	if (type != WM_RECORD_SAMPLE && s->attr.flags) {
		put_whose_and_when(s, s->attr.sample_type & ~WM_SAMPLE_ADDR, id);
		if (s->attr.sample_type & WM_SAMPLE_IDENTIFIER)
			r->sample.id = put(s, 8, id);
	}
	r->header.size = (uint16_t)s->size;
	memcpy(s->bytes, &r->header, sizeof(r->header));
	memcpy(s->big_endian, &r->header, sizeof(r->header));
}
