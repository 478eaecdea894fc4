#include "record/convert/prologue.h"

#include <errno.h>
#include <stdio.h>

struct teller {
	const struct wm_machine *machine;
	struct wm_out *notes;
	struct wm_record_sink sink;
	const struct wm_process *process;
	bool *noted; /* by dso */
};

/* Notes on one inode must come oldest first, as their dsos do. */
static void tell_notes(const struct teller *teller)
{
	const struct wm_dsos *dsos = &teller->machine->dsos;

	wm_vec_each(dso, &dsos->all) {
		bool certain, in_kernel = dso->kind == WM_DSO_KERNEL;
		struct wm_file_note note = {
			.path = dso->key.name,
			.build_id = wm_dsos_build_id(dsos, dso, &certain),
			.verified = dso->noted,
			.inode = dso->key.inode,
			.since = dso->key.since,
			.modified = dso->modified,
		};

		note.mode = !note.build_id.size ? WM_MODE_UNKNOWN
			    : in_kernel         ? WM_MODE_KERNEL
						: WM_MODE_USER;
		if (teller->noted[wm_table_id(&dsos->all, dso)] &&
		    (dso->noted || note.build_id.size))
			wm_file_note_encode(&note, teller->notes);
	}
}

static int tell_kernel_mapping(const struct wm_mapping *mapping, void *context)
{
	struct teller *teller = context;
	const struct wm_dso *dso = wm_machine_dso(teller->machine, mapping->dso);
	uint64_t length = mapping->end - mapping->start;
	char name[256];

	if (dso->kind == WM_DSO_KSYMBOL) {
		struct wm_record record = wm_synthesize(WM_RECORD_KSYMBOL, 0, 0, 0, mapping->time);

		record.ksymbol = (struct wm_ksymbol){ mapping->start, (uint32_t)length,
						      .name = dso->key.name };
		return teller->sink.take(teller->sink.context, &record);
	}
	teller->noted[mapping->dso] = true;
	snprintf(name, sizeof(name), "%s%s", dso->key.name, dso->symbol ? dso->symbol : "");
	return wm_synthesize_kernel_mapping(teller->sink, name, mapping->start, length,
					    dso->symbol ? dso->load_address : 0);
}

static int tell_mapping(const struct wm_mapping *mapping, void *context)
{
	struct teller *teller = context;
	const struct wm_dso *dso = wm_machine_dso(teller->machine, mapping->dso);
	struct wm_mmap map = {
		.pid = teller->process->pid,
		.tid = teller->process->pid,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->offset,
		.inode = dso->key.inode,
		.prot = mapping->prot,
		.flags = mapping->flags,
		.path = wm_dso_is_generated(dso)   ? "//anon"
			: dso->kind == WM_DSO_VDSO ? "[vdso]"
						   : dso->key.name,
	};

	teller->noted[mapping->dso] = true;
	return wm_synthesize_mapping(teller->sink, &map,
				     WM_MAX(mapping->time, teller->process->born));
}

static int tell_process(struct teller *teller, const struct wm_process *process)
{
	const struct wm_thread *first = wm_table_get(&teller->machine->threads, &process->pid);
	const char *name = first && first->named && first->process == process ? first->name : NULL;
	int rc = wm_synthesize_thread(teller->sink, process->parent_pid, process->pid, process->pid,
				      name, process->born);

	teller->process = process;
	return rc < 0 ? rc : wm_space_visit(process->space, tell_mapping, teller);
}

int wm_describe_machine(const struct wm_machine *machine, struct wm_out *notes,
			struct wm_record_sink sink)
{
	WM_AUTO_FREE bool *noted = calloc(machine->dsos.all.count, sizeof(*noted));
	struct teller teller = { machine, notes, sink, .noted = noted };
	int rc = noted ? wm_space_visit(machine->kernel, tell_kernel_mapping, &teller) : -ENOMEM;

	wm_vec_each(cgroup, &machine->cgroups)
		if (rc == 0)
			rc = wm_synthesize_cgroup(sink, cgroup->key, cgroup->path);
	wm_vec_each(entry, &machine->processes)
		if (rc == 0 && entry->key > 0 && entry->process->live_threads)
			rc = tell_process(&teller, entry->process);
	wm_vec_each(thread, &machine->threads)
		if (rc == 0 && thread->pid > 0 && thread->key != thread->pid && !thread->exited)
			rc = wm_synthesize_thread(sink, thread->pid, thread->pid, thread->key,
						  thread->named ? thread->name : NULL,
						  thread->process->born);
	if (rc == 0)
		tell_notes(&teller);
	return rc;
}
