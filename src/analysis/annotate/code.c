/*
 * Lists a body's instructions. Their lengths and targets come from the unwinder's decoder, which
 * keeps in step through extensions that Capstone does not know.
 */
#include <inttypes.h>

#include "analysis/annotate/parts.h"
#include "object/elf/elf_file.h"
#include "unwind/isa.h"

enum { LARGEST_BODY = 4 << 20 };

struct lister {
	struct wm_names *names;
	struct wm_annotation *annotation;
	struct wm_body *body;
	struct wm_body sampled; /* as the body was */
	size_t next_sampled;
	bool skipping; /* the last instruction was not the function's */

	const struct wm_isa *isa;
	struct wm_disassembler *disassembler;
	struct wm_text text;
	struct wm_out scratch;
	wm_u64_vec targets;
};

static void lister_free(struct lister *lister)
{
	wm_vec_free(&lister->sampled.code);
	wm_out_free(&lister->scratch);
	wm_vec_free(&lister->targets);
}

static const char *keep_scratch(struct lister *lister)
{
	size_t size = lister->scratch.size;

	lister->scratch.size = 0;
	return lister->scratch.error
		       ? NULL
		       : wm_arena_copy(&lister->annotation->arena, lister->scratch.data, size);
}

static int note_target(struct lister *lister, uint64_t target, struct wm_code_line *line)
{
	struct wm_code_point point = { lister->body->dso, target };
	struct wm_frames frames;

	if (wm_names_at(lister->names, point, &frames) < 0)
		return -ENOMEM;
	if (!frames.known)
		return 0;
	if (target - frames.function_offset == lister->body->start && frames.function_offset)
		return wm_vec_push(&lister->targets, frames.function_offset) ? 0 : -ENOMEM;
	wm_out_text(&lister->scratch, frames.items[0].function);
	if (frames.function_offset)
		wm_out_printf(&lister->scratch, "+0x%" PRIx64, frames.function_offset);
	line->target = keep_scratch(lister);
	return line->target ? 0 : -ENOMEM;
}

/* A sample is taken at an instruction's start, so what seems to straddle one is data. */
static size_t length_at(const struct lister *lister, uint64_t offset, size_t decoded)
{
	for (size_t i = lister->next_sampled; i < lister->sampled.code.count; i++) {
		const struct wm_code_line *line = &lister->sampled.code.items[i];

		if (line->offset >= offset + decoded)
			break;
		if (line->offset > offset && line->counts.self.samples)
			return line->offset - offset;
	}
	return decoded;
}

static void take_samples(struct lister *lister, size_t length, struct wm_code_line *line)
{
	for (; lister->next_sampled < lister->sampled.code.count; lister->next_sampled++) {
		const struct wm_code_line *sampled =
			&lister->sampled.code.items[lister->next_sampled];

		if (sampled->offset >= line->offset + length)
			break;
		if (!line->counts.total.samples) {
			line->inlined = sampled->inlined;
			line->file = sampled->file;
			line->line = sampled->line;
		}
		wm_counts_add(&line->counts, sampled->counts);
	}
}

/* Returns its length; 0 if it cannot be read. */
static int list_instruction(struct lister *lister, uint64_t offset, const struct wm_frames *frames)
{
	struct wm_body *body = lister->body;
	const struct wm_frame *frame = wm_frame_named(frames, lister->annotation->function.name);
	struct wm_instruction decoded = lister->isa->decode(&lister->text, body->start + offset);
	size_t shortest = lister->isa == &wm_isa_arm64 ? 4 : 1;
	size_t length = length_at(lister, offset, decoded.length ?: shortest);
	struct wm_bytes code = wm_text_at(&lister->text, body->start + offset, length);
	struct wm_code_line line = { offset };

	if (code.size < length)
		return 0;
	if (frame)
		wm_place_code_line(frames, frame, &line);
	take_samples(lister, length, &line);
	line.after_gap = lister->skipping && body->code.count;
	lister->skipping = body->inlined && !frame && !line.counts.total.samples;
	if (lister->skipping)
		return (int)length;
	wm_disassemble(lister->disassembler, code, body->address + offset, &lister->scratch);
	line.text = keep_scratch(lister);
	if (length == decoded.length &&
	    (decoded.flow == WM_FLOW_BRANCH || decoded.flow == WM_FLOW_JUMP ||
	     decoded.flow == WM_FLOW_CALL) &&
	    note_target(lister, decoded.target, &line) < 0)
		return -ENOMEM;
	return line.text && wm_vec_push(&body->code, line) ? (int)length : -ENOMEM;
}

/* The body ends where names say that another begins, but not before its last sample. */
static int list_instructions(struct lister *lister)
{
	struct wm_body *body = lister->body;
	int length = 1;

	for (uint64_t offset = 0; length > 0 && offset < LARGEST_BODY; offset += (size_t)length) {
		struct wm_code_point point = { body->dso, body->start + offset };
		struct wm_frames frames;

		if (wm_names_at(lister->names, point, &frames) < 0)
			return -ENOMEM;
		if (lister->next_sampled == lister->sampled.code.count &&
		    (!frames.known || frames.function_offset != offset))
			break;
		length = list_instruction(lister, offset, &frames);
	}
	wm_vec_each(target, &lister->targets) {
		size_t count = wm_vec_count_up_to(&body->code, offset, *target);

		if (count && body->code.items[count - 1].offset == *target)
			body->code.items[count - 1].is_target = true;
	}
	return WM_MIN(length, 0);
}

/* Gives the lister its object, or the body its problem. */
static int open_binary(struct wm_symbolizer *symbolizer, struct lister *lister)
{
	struct wm_body *body = lister->body;
	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, body->dso);

	if (!binary)
		return -ENOMEM;
	lister->text.object = binary->object;
	if (!binary->object)
		body->problem = binary->problem ?: "its code is in no file";
	else if (!wm_object_address(binary->object, body->start, &body->address))
		body->problem = "it lies outside the binary's segments";
	return 0;
}

static int open_disassembler(struct wm_annotator *annotator, struct lister *lister)
{
	uint16_t machine = wm_object_machine(lister->text.object);
	enum wm_arch arch = machine == EM_X86_64 ? WM_ARCH_X86_64 : WM_ARCH_ARM64;
	struct wm_error err = {};

	lister->isa = machine == EM_X86_64 ? &wm_isa_x86_64 : &wm_isa_arm64;
	if (machine != lister->isa->elf_machine) {
		lister->body->problem = "it is neither x86-64 nor arm64 code";
		return 0;
	}
	if (!annotator->disassemblers[arch] &&
	    wm_disassembler_open(arch, annotator->options.intel, &annotator->disassemblers[arch],
				 &err) == -ENOTSUP) {
		lister->body->problem =
			wm_arena_printf(&lister->annotation->arena, "%s", err.message);
		return lister->body->problem ? 0 : -ENOMEM;
	}
	lister->disassembler = annotator->disassemblers[arch];
	return lister->disassembler ? 0 : -ENOMEM;
}

int wm_annotate_body(struct wm_annotator *annotator, struct wm_annotation *annotation,
		     struct wm_body *body)
{
	WM_CLEANUP(lister_free)
	struct lister lister = { wm_profile_names(annotator->profile), annotation, body,
				 .scratch = WM_OUT_MEMORY };
	int rc = open_binary(wm_profile_symbolizer(annotator->profile), &lister);

	if (rc == 0 && !body->problem)
		rc = open_disassembler(annotator, &lister);
	if (rc < 0 || body->problem)
		return rc;
	lister.sampled = *body;
	memset(&body->code, 0, sizeof(body->code));
	rc = list_instructions(&lister);
	if (rc == 0 && lister.next_sampled < lister.sampled.code.count) {
		wm_vec_free(&body->code);
		*body = lister.sampled;
		lister.sampled = (struct wm_body){};
		body->problem = "its code is too large, or changed while being read";
	}
	return rc;
}
