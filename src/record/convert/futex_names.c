#include "record/convert/futex_names.h"

#include <sys/mman.h>

/* Each name takes a search of a symbol table. */
enum { MOST_SEEN = 1 << 18, MOST_NAMED = 4096, LONGEST_NAME = 1024 };

void wm_futex_names_free(struct wm_futex_names *names)
{
	wm_table_free(&names->seen);
	names->named = 0;
}

struct search {
	uint64_t address;
	const struct wm_mapping *code;
};

/* A file's variables follow its code. */
static int find_code_below(const struct wm_mapping *mapping, void *context)
{
	struct search *search = context;

	if (mapping->start <= search->address && mapping->prot & PROT_EXEC)
		search->code = mapping;
	return mapping->start > search->address;
}

int wm_futex_names_take(struct wm_futex_names *names, struct wm_vms *vms, int32_t pid,
			const struct wm_wait_note *wait, struct wm_wait_note *name)
{
	if (wait->kind != WM_WAIT_ON || wait->extra != WM_ON_FUTEX ||
	    names->seen.count >= MOST_SEEN || names->named >= MOST_NAMED)
		return 0;

	struct wm_symbolizer *symbolizer = &vms->tracker->symbolizer;
	const struct wm_process *process = wm_machine_process(symbolizer->machine, pid);
	struct search search = { wait->value };
	size_t known = names->seen.count;

	if (process && !wm_table_put(&names->seen, &(struct wm_seen_futex_key){
							   wait->value, process->born, pid }))
		return -ENOMEM;
	if (names->seen.count > known)
		wm_space_visit(process->space, find_code_below, &search);
	if (!search.code)
		return 0;

	const struct wm_binary *binary = wm_binaries_get(&symbolizer->binaries, search.code->dso);

	if (!binary)
		return -ENOMEM;

	uint64_t gil = wm_vms_gil_around(vms, pid, wait->value);

	*name = (struct wm_wait_note){ WM_WAIT_NAMES_FUTEX, wait->value, wait->value - gil,
				       gil ? WM_GIL_NAME : NULL };
	if (binary->object && !gil)
		name->name = wm_object_variable(binary->object, search.code->offset,
						wait->value - search.code->start, &name->extra);
	names->named += name->name != NULL;
	return name->name && strnlen(name->name, LONGEST_NAME) < LONGEST_NAME;
}
