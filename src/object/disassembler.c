#include "object/disassembler.h"

#include <capstone/capstone.h>

#include "base/os/library.h"

#define QUOTE(text) #text
#define LIBRARY_OF(version) "libcapstone.so." QUOTE(version)
/* Its structures change with each major version, so no other will do. */
#define LIBRARY LIBRARY_OF(CS_API_MAJOR)

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#endif

struct wm_disassembler {
	void *library;
	csh handle;
	cs_insn *instruction;
	__typeof__(cs_disasm_iter) *decode;
};

static int start(struct wm_disassembler *disassembler, enum wm_arch arch, bool intel,
		 struct wm_error *err)
{
	void *library = disassembler->library = dlopen(LIBRARY, RTLD_LAZY);
	bool is_x86 = arch == WM_ARCH_X86_64;

	disassembler->decode = library ? WM_LOOK_UP(library, cs_disasm_iter) : NULL;
	if (!disassembler->decode)
		return wm_fail(err, ENOTSUP, "Capstone (" LIBRARY ") is not installed");
	if (WM_LOOK_UP(library, cs_open)(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
					 is_x86 ? CS_MODE_64 : CS_MODE_ARM, &disassembler->handle))
		return wm_fail(err, ENOTSUP, LIBRARY " was built without this architecture");
	if (is_x86 && !intel)
		WM_LOOK_UP(library, cs_option)
	(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	disassembler->instruction = WM_LOOK_UP(library, cs_malloc)(disassembler->handle);
	return disassembler->instruction ? 0 : -ENOMEM;
}

int wm_disassembler_open(enum wm_arch arch, bool intel, struct wm_disassembler **opened,
			 struct wm_error *err)
{
	struct wm_disassembler *disassembler = calloc(1, sizeof(*disassembler));
	int rc = disassembler ? start(disassembler, arch, intel, err) : -ENOMEM;

	if (rc < 0)
		wm_disassembler_close(disassembler);
	else
		*opened = disassembler;
	return rc;
}

void wm_disassembler_close(struct wm_disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->instruction)
		WM_LOOK_UP(disassembler->library, cs_free)(disassembler->instruction, 1);
	if (disassembler->handle)
		WM_LOOK_UP(disassembler->library, cs_close)(&disassembler->handle);
	if (disassembler->library)
		dlclose(disassembler->library);
	free(disassembler);
}

void wm_disassemble(struct wm_disassembler *disassembler, struct wm_bytes code, uint64_t address,
		    struct wm_out *out)
{
	cs_insn *instruction = disassembler->instruction;
	struct wm_bytes rest = code;

	if (disassembler->decode(disassembler->handle, &rest.data, &rest.size, &address,
				 instruction) &&
	    !rest.size) {
		wm_out_printf(out, instruction->op_str[0] ? "%-7s %s" : "%s%s",
			      instruction->mnemonic, instruction->op_str);
		return;
	}
	wm_out_text(out, ".byte   ");
	for (size_t i = 0; i < code.size; i++)
		wm_out_printf(out, "%s0x%02x", i ? ", " : "", code.data[i]);
}
