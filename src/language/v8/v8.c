#include "language/v8/v8.h"

/* Code and bytecode are freed or moved only by a full collection, and their room is reused later
 * still. */
#define TRUST (20 * WM_MS)
/* Looking for code where there is none, as in WebAssembly's, takes long. */
#define RETRY_INTERVAL (1 * WM_SECOND)

enum { MOST_KNOWN = 1 << 19, FRAME_RECORD = 16, FRAME_CONTEXT = -8 };
/* By DWARF's numbers: where the interpreter has its bytecode, and a call its function. */
enum { RDI = 5, R9 = 9, R12 = 12 };

static int open_v8(struct wm_vm *vm, struct wm_error *err)
{
	WM_AUTO_FREE struct wm_v8 *v8 = calloc(1, sizeof(*v8));
	int rc = v8 ? wm_v8_layout_read(vm->exports, &v8->layout, err) : -ENOMEM;

	if (rc < 0)
		return rc;
	/* Only to learn whether the memory may be read at all. */
	wm_memory_byte(vm->memory, vm->bias + vm->exports->all.items[0].address);
	if (vm->memory->is_refused)
		return -EAGAIN;
	v8->namer = (struct wm_v8_namer){ { vm->memory, &v8->layout }, vm->frames };
	vm->state = wm_take(v8);
	return 0;
}

static void forget(struct wm_v8 *v8)
{
	wm_table_free(&v8->sites);
	wm_table_free(&v8->bytecodes);
	wm_table_free(&v8->places);
}

static void close_v8(struct wm_vm *vm)
{
	forget(vm->state);
	wm_v8_namer_free(&((struct wm_v8 *)vm->state)->namer);
	free(wm_take(vm->state));
}

/* Tells an object from others that have had its address, by two of its fields. */
static uint64_t identity_of(struct wm_v8_heap heap, uint64_t object, int32_t first, int32_t second)
{
	return wm_hash_mix(wm_hash_mix(wm_hash_mix(0, object), wm_v8_field(heap, object, first)),
			   wm_v8_field(heap, object, second));
}

static uint64_t identity_of_stream(struct wm_v8_heap heap, uint64_t stream)
{
	return identity_of(heap, wm_v8_code_of(heap, stream), heap.layout->code_details,
			   heap.layout->code_size);
}

static void read_site(struct wm_v8 *v8, struct wm_v8_site *site)
{
	enum { KINDS = 16, REGULAR_EXPRESSION = 3 };
	struct wm_v8_heap heap = v8->namer.heap;
	uint64_t stream = wm_v8_stream_around(heap, site->key), code = wm_v8_code_of(heap, stream);
	uint32_t offset = (uint32_t)(site->key - wm_v8_field(heap, code, v8->layout.code_start));
	int32_t kind = (int32_t)(wm_v8_field(heap, code, v8->layout.code_flags) % KINDS);

	*site = (struct wm_v8_site){ site->key, 0, stream, identity_of_stream(heap, stream) };
	if (kind > v8->layout.kind_baseline) {
		site->number = wm_v8_name_optimized(&v8->namer, code, offset);
	} else if (kind == v8->layout.kind_baseline) {
		site->bytecode = wm_v8_bytecode_of(heap, code);
		site->offset = wm_v8_baseline_offset(heap, code, offset);
	} else if (kind == REGULAR_EXPRESSION) {
		site->number = wm_language_frames_add(
			v8->namer.frames, (struct wm_source_frame){ "(regular expression)" }, 0);
	}
}

static struct wm_v8_site site_at(struct wm_v8 *v8, uint64_t instruction)
{
	struct wm_v8_site *site = wm_table_put(&v8->sites, &instruction);
	struct wm_v8_heap heap = v8->namer.heap;

	if (!site || heap.memory->since < site->trusted_until)
		return site ? *site : (struct wm_v8_site){};
	if (!(site->number || site->bytecode) ||
	    site->identity != identity_of_stream(heap, site->stream))
		read_site(v8, site);
	site->trusted_until = heap.memory->since + (site->stream ? TRUST : RETRY_INTERVAL);
	return *site;
}

/* The function may be another by now, so one that had the bytecode earlier will do as well. */
static const struct wm_v8_bytecode *find_owner(struct wm_v8 *v8, uint64_t bytecode,
					       uint64_t function)
{
	struct wm_v8_heap heap = v8->namer.heap;
	struct wm_v8_bytecode *known = wm_table_get(&v8->bytecodes, &bytecode);

	if (known && heap.memory->since < known->trusted_until)
		return known;

	uint64_t shared = known && wm_v8_has_bytecode(heap, known->shared, bytecode)
				  ? known->shared
				  : wm_v8_field(heap, function, v8->layout.function_shared);

	if (wm_v8_type(heap, bytecode) != v8->layout.type_bytecode ||
	    !wm_v8_has_bytecode(heap, shared, bytecode) ||
	    !(known = wm_table_put(&v8->bytecodes, &bytecode)))
		return NULL;
	*known = (struct wm_v8_bytecode){ bytecode, heap.memory->since + TRUST, shared,
					  wm_hash_mix(identity_of(heap, shared,
								  v8->layout.shared_name,
								  v8->layout.shared_script),
						      bytecode) };
	return known;
}

/* offset is negative if it is not known. */
static uint32_t name_bytecode(struct wm_v8 *v8, uint64_t bytecode, uint64_t function,
			      int32_t offset)
{
	const struct wm_v8_bytecode *owner = find_owner(v8, bytecode, function);
	struct wm_v8_place *place =
		owner ? wm_table_put(&v8->places,
				     &(struct wm_v8_place_key){ owner->identity, offset })
		      : NULL;

	if (place && !place->number)
		place->number = wm_v8_name_function(
			&v8->namer, owner->shared,
			offset < 0 ? -1 : wm_v8_bytecode_position(v8->namer.heap, bytecode, offset),
			0);
	return place ? place->number : 0;
}

/* A word of the frame, or 0 if it has no frame record of its own. */
static uint64_t slot(const struct wm_native_stack *stack, size_t i, int32_t offset)
{
	const struct wm_walk_frame *frame = &stack->frames[i].at;
	uint64_t word, address = frame->fp + (uint64_t)offset;
	bool has_record =
		frame->fp_known && address >= frame->sp &&
		(i + 1 == stack->count || stack->frames[i + 1].at.sp == frame->fp + FRAME_RECORD);

	return has_record && wm_stack_read(&stack->copy, address, &word) ? word : 0;
}

/* Other frames have a small number where these have their context. */
static bool is_of_a_function(const struct wm_v8 *v8, const struct wm_native_stack *stack, size_t i)
{
	return wm_v8_is_object(slot(stack, i, FRAME_CONTEXT)) &&
	       wm_v8_is_object(slot(stack, i, v8->layout.frame_function));
}

/* The frame has the offset of its last call. The innermost that is interpreted has a newer one. */
static int32_t offset_in(const struct wm_v8 *v8, const struct wm_native_stack *stack, size_t i,
			 uint64_t bytecode)
{
	const struct wm_registers *registers = &stack->registers;
	uint64_t saved = slot(stack, i, v8->layout.frame_offset),
		 header = (uint64_t)v8->layout.bytecode_data - 1;
	uint64_t length =
		(uint32_t)wm_v8_integer(wm_v8_field(v8->namer.heap, bytecode, WM_V8_LENGTH));

	if (i <= 1 && registers->known & WM_BIT(R9) && registers->values[R12] == bytecode &&
	    registers->values[R9] - header < length)
		return (int32_t)(registers->values[R9] - header);
	return (saved >> 32) + 1 - header <= length ? WM_MAX((int32_t)((saved >> 32) - header), 0)
						    : -1;
}

/* WM_NONE unless the frame is one of the interpreter's. */
static uint32_t name_interpreted(struct wm_v8 *v8, const struct wm_native_stack *stack, size_t i)
{
	uint64_t bytecode = slot(stack, i, v8->layout.frame_bytecode);

	if (!is_of_a_function(v8, stack, i) || (uint32_t)slot(stack, i, v8->layout.frame_offset) ||
	    wm_v8_type(v8->namer.heap, bytecode) != v8->layout.type_bytecode)
		return WM_NONE;
	return name_bytecode(v8, bytecode, slot(stack, i, v8->layout.frame_function),
			     offset_in(v8, stack, i, bytecode));
}

/* WM_NONE for WebAssembly's code, which a perf map may name. */
static uint32_t name_compiled(struct wm_v8 *v8, const struct wm_native_stack *stack, size_t i)
{
	struct wm_v8_site site = site_at(v8, stack->frames[i].address - (i > 0));
	uint64_t context = slot(stack, i, FRAME_CONTEXT);
	uint64_t function =
		slot(stack, i, v8->layout.frame_function) ?: stack->registers.values[RDI];

	if (site.bytecode)
		return name_bytecode(v8, site.bytecode, function, site.offset);
	return site.number ?: !site.stream && context && !wm_v8_is_object(context) ? WM_NONE : 0;
}

static int translate(struct wm_vm *vm, const struct wm_native_stack *stack, wm_u64_vec *chain)
{
	struct wm_v8 *v8 = vm->state;
	bool follows_handler = false;

	if (v8->sites.count + v8->bytecodes.count + v8->places.count >= MOST_KNOWN)
		forget(v8);
	for (size_t i = 0; i < stack->count; i++) {
		uint32_t compiled =
			stack->frames[i].is_generated ? name_compiled(v8, stack, i) : WM_NONE;
		uint32_t interpreted =
			compiled && compiled != WM_NONE ? WM_NONE : name_interpreted(v8, stack, i);
		uint32_t number = interpreted == WM_NONE ? compiled : interpreted;

		/* What an interpreted frame calls first is the handler of its bytecode. */
		chain->count -= interpreted != WM_NONE && follows_handler;
		if (!wm_vec_push(chain, number == WM_NONE ? stack->frames[i].address
							  : wm_vm_address(vm, number)))
			return -ENOMEM;
		follows_handler = number == WM_NONE && !stack->frames[i].is_generated &&
				  !is_of_a_function(v8, stack, i);
	}
	return 0;
}

const struct wm_vm_ops wm_v8_ops = {
	WM_JAVASCRIPT, "v8dbg_SmiTag", wm_v8_prefixes,         wm_exports_read_contents,
	open_v8,       close_v8,       .translate = translate,
};
