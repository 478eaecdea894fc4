#include "language/hotspot/code_cache.h"

enum {
	MOST_HEAPS = 8,
	MOST_HOPS = 1 << 14,
	LONGEST_BLOB_NAME = 64,
	WORD = 8,
	LARGEST_FRAME = 1 << 20
};

static uint64_t word_at(struct wm_jvm jvm, uint64_t address)
{
	return wm_memory_word(jvm.memory, address);
}

/* A field that holds an offset, added to what that counts from. */
static uint64_t offset_from(struct wm_jvm jvm, uint64_t base, uint64_t field)
{
	return base + (uint64_t)wm_memory_int(jvm.memory, field);
}

/* A heap's map has a byte for each segment: how far back to look for its block's first. */
static uint64_t blob_in_heap(struct wm_jvm jvm, uint64_t heap, uint64_t pc)
{
	enum { FREE = 0xff };
	const struct wm_hotspot_layout *layout = jvm.layout;
	uint64_t low = word_at(jvm, heap + layout->heap_memory + layout->space_low);

	if (pc < low || pc >= word_at(jvm, heap + layout->heap_memory + layout->space_high))
		return 0;

	uint64_t map = word_at(jvm, heap + layout->heap_map + layout->space_low);
	unsigned shift = wm_memory_byte(jvm.memory, heap + layout->heap_shift) % 64;
	uint64_t segment = (pc - low) >> shift;
	uint8_t hop = wm_memory_byte(jvm.memory, map + segment);

	for (int i = 0; i < MOST_HOPS && hop && hop != FREE; i++) {
		segment -= hop;
		hop = wm_memory_byte(jvm.memory, map + segment);
	}

	uint64_t block = low + (segment << shift), blob = block + layout->block_size;

	return !hop && wm_memory_byte(jvm.memory, block + layout->block_used) &&
			       pc < offset_from(jvm, blob, blob + layout->blob_size)
		       ? blob
		       : 0;
}

static uint64_t blob_at(struct wm_jvm jvm, uint64_t pc)
{
	uint64_t heaps = word_at(jvm, jvm.layout->heaps), blob = 0;
	uint64_t items = word_at(jvm, heaps + jvm.layout->array_items);
	int32_t count = wm_memory_int(jvm.memory, heaps + jvm.layout->array_length);

	for (int32_t i = 0; i < WM_MIN(count, MOST_HEAPS) && !blob; i++)
		blob = blob_in_heap(jvm, word_at(jvm, items + WORD * (uint64_t)i), pc);
	return blob;
}

/* Where the parts of a compiled method are. */
struct nmethod {
	uint64_t method, code, body, pcs, pcs_end, scopes, metadata, deoptimizer;
};

static struct nmethod read_nmethod(struct wm_jvm jvm, uint64_t blob)
{
	const struct wm_hotspot_layout *layout = jvm.layout;
	struct nmethod nmethod = { word_at(jvm, blob + layout->nmethod_method) };

	if (!layout->nmethod_immutable) {
		nmethod.code = word_at(jvm, blob + layout->blob_code_begin);
		nmethod.body = offset_from(jvm, nmethod.code, blob + layout->blob_frame_complete);
		nmethod.pcs = offset_from(jvm, blob, blob + layout->nmethod_pcs);
		nmethod.pcs_end = offset_from(jvm, blob, blob + layout->nmethod_pcs_end);
		nmethod.scopes = word_at(jvm, blob + layout->nmethod_scopes_begin);
		nmethod.metadata = offset_from(jvm, blob, blob + layout->nmethod_metadata);
		nmethod.deoptimizer = word_at(jvm, blob + layout->nmethod_deopt_begin);
		return nmethod;
	}

	uint64_t immutable = word_at(jvm, blob + layout->nmethod_immutable);

	nmethod.code = offset_from(jvm, blob, blob + layout->blob_code);
	nmethod.body = nmethod.code + (uint64_t)(int16_t)wm_memory_int(
					      jvm.memory, blob + layout->blob_frame_complete);
	nmethod.pcs = offset_from(jvm, immutable, blob + layout->nmethod_pcs);
	nmethod.pcs_end = nmethod.scopes =
		offset_from(jvm, immutable, blob + layout->nmethod_scopes);
	nmethod.metadata = layout->blob_mutable
				   ? offset_from(jvm, word_at(jvm, blob + layout->blob_mutable),
						 blob + layout->blob_relocation_size)
				   : offset_from(jvm, blob, blob + layout->blob_data) +
					     (uint16_t)wm_memory_int(
						     jvm.memory, blob + layout->nmethod_metadata);
	nmethod.deoptimizer = offset_from(jvm, blob, blob + layout->nmethod_deopt);
	return nmethod;
}

/* That of the first record after the instruction, which for a call is its own; or 0. */
static uint32_t scope_at(struct wm_jvm jvm, const struct nmethod *nmethod, uint64_t instruction)
{
	const struct wm_hotspot_layout *layout = jvm.layout;
	uint64_t count = (nmethod->pcs_end - nmethod->pcs) / layout->pc_size, low = 0;

	for (uint64_t high = count; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (offset_from(jvm, nmethod->code,
				nmethod->pcs + middle * layout->pc_size + layout->pc_offset) <=
		    instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count
		       ? (uint32_t)wm_memory_int(jvm.memory, nmethod->pcs + low * layout->pc_size +
								     layout->pc_scope)
		       : 0;
}

/* A scope begins with its caller's, its method and its bytecode. */
static uint32_t name_scopes(struct wm_jvm jvm, const struct nmethod *nmethod, uint32_t scope)
{
	struct {
		uint64_t method;
		int32_t index;
	} calls[WM_MAX_INLINES];
	size_t depth = 0;
	uint32_t number = 0;

	for (; scope && depth < WM_COUNT(calls); depth++) {
		uint64_t at = nmethod->scopes + scope;

		scope = wm_hotspot_take_number(jvm, &at);
		calls[depth].method = word_at(
			jvm, nmethod->metadata +
				     WORD * ((uint64_t)wm_hotspot_take_number(jvm, &at) - 1));
		calls[depth].index = (int32_t)(wm_hotspot_take_number(jvm, &at) - 1);
	}
	if (!depth || scope || calls[depth - 1].method != nmethod->method)
		return wm_hotspot_name_method(jvm, nmethod->method, WM_NO_BYTECODE, 0);
	while (depth-- > 0 && (number = wm_hotspot_name_method(jvm, calls[depth].method,
							       calls[depth].index, number)))
		continue;
	return number;
}

#define BEGINS(code, text) (memcmp(code, text, sizeof(text) - 1) == 0)

/* It is `push rbp; sub rsp`, or `sub rsp; mov [rsp + N], rbp`. Either may then set RBP. */
static void measure_prologue(struct wm_jvm jvm, const struct nmethod *nmethod, uint64_t pc,
			     struct wm_hotspot_site *site)
{
	enum { LONGEST = 96 };
	uint8_t code[LONGEST + 4] = {};
	size_t before = WM_MIN(pc - nmethod->code, (uint64_t)LONGEST);
	const uint8_t *next = code + LONGEST, *first = next - before;

	wm_memory_read(jvm.memory, pc - before, code + LONGEST - before, before + 4);
	if (memmem(first, before, "\x48\x83\xec", 3) || memmem(first, before, "\x48\x81\xec", 3)) {
		site->has_saved_fp =
			!BEGINS(next, "\x48\x89\x6c\x24") && !BEGINS(next, "\x48\x89\xac\x24");
		return;
	}
	site->has_saved_fp = next[-1] == 0x55 || BEGINS(next - 4, "\x55\x48\x8b\xec") ||
			     BEGINS(next - 4, "\x55\x48\x89\xe5");
	site->frame_size = site->has_saved_fp ? 2 * WORD : WORD;
}

/* `mov rbx, METHOD; jmp` lies within the caller, but is reached by a call. */
static bool is_call_of_interpreter(const uint8_t *code)
{
	return BEGINS(code, "\x48\xbb") && code[10] == 0xe9;
}

/*
 * It is `add rsp; pop rbp; cmp rsp, [r15 + N]; ja; ret`, where the comparison looks for a
 * safepoint. An exception leaves by a jump after the pop.
 */
static bool measure_epilogue(struct wm_jvm jvm, uint64_t pc, struct wm_hotspot_site *site)
{
	enum { POP = 0x5d, RETURN = 0xc3, JUMP = 0xe9, BEFORE = 10 };
	uint8_t code[2 * BEFORE + 1];
	const uint8_t *next = code + BEFORE;

	wm_memory_read(jvm.memory, pc - BEFORE, code, sizeof(code));

	bool has_popped =
		next[0] == RETURN || BEGINS(next, "\x49\x3b\x67") || BEGINS(next, "\x49\x3b\xa7") ||
		(BEGINS(next, "\x0f\x87") && next[6] == RETURN) ||
		(next[0] == JUMP && next[-1] == POP && BEGINS(next - 5, "\x48\x83\xc4")) ||
		is_call_of_interpreter(code) || is_call_of_interpreter(next);

	if (!has_popped && next[0] != POP)
		return false;
	site->has_saved_fp = !has_popped;
	site->frame_size = has_popped ? WORD : 2 * WORD;
	return true;
}

static void read_compiled(struct wm_jvm jvm, uint64_t blob, uint64_t pc, bool exact,
			  struct wm_hotspot_site *site)
{
	struct nmethod nmethod = read_nmethod(jvm, blob);
	bool is_in_body = !exact || (pc >= nmethod.body && !measure_epilogue(jvm, pc, site));

	if (exact && pc < nmethod.body)
		measure_prologue(jvm, &nmethod, pc, site);
	site->kind = pc == nmethod.deoptimizer ? WM_HOTSPOT_DEOPTIMIZED : WM_HOTSPOT_SIZED;
	site->original_pc =
		(uint32_t)wm_memory_int(jvm.memory, blob + jvm.layout->nmethod_original_pc);
	site->identity_at = blob + jvm.layout->nmethod_id;
	site->number =
		name_scopes(jvm, &nmethod, is_in_body ? scope_at(jvm, &nmethod, pc - !exact) : 0);
}

static void read_stub(struct wm_jvm jvm, const char *name, uint64_t pc, bool exact,
		      struct wm_hotspot_site *site)
{
	if (pc == word_at(jvm, jvm.layout->call_stub_return)) {
		site->kind = WM_HOTSPOT_CALL_STUB;
		name = "call_stub";
	} else if (strcmp(name, "Interpreter") == 0) {
		site->kind = WM_HOTSPOT_INTERPRETER;
	} else if (strcmp(name, "vtable chunks") == 0 || (!exact && site->frame_size > WORD)) {
		site->kind = WM_HOTSPOT_SIZED;
	} else {
		site->kind = WM_HOTSPOT_UNSIZED;
	}
	site->number = wm_language_frames_add(jvm.frames, (struct wm_source_frame){ name }, 0);
}

struct wm_hotspot_site wm_hotspot_site_at(struct wm_jvm jvm, uint64_t pc, bool exact)
{
	const struct wm_hotspot_layout *layout = jvm.layout;
	uint64_t blob = blob_at(jvm, pc - !exact);
	uint32_t words = (uint32_t)wm_memory_int(jvm.memory, blob + layout->blob_frame_size);
	bool has_frame = words > 1 && words < LARGEST_FRAME;
	struct wm_hotspot_site site = { .has_saved_fp = has_frame,
					.frame_size = has_frame ? words * WORD : WORD,
					.identity_at = blob + layout->blob_name };
	char name[LONGEST_BLOB_NAME];

	if (!blob ||
	    !wm_memory_text(jvm.memory, word_at(jvm, site.identity_at), name, sizeof(name)))
		return (struct wm_hotspot_site){};
	if (wm_ends_with(name, "nmethod"))
		read_compiled(jvm, blob, pc, exact, &site);
	else
		read_stub(jvm, name, pc, exact, &site);
	site.identity = wm_memory_int(jvm.memory, site.identity_at);
	return site;
}
