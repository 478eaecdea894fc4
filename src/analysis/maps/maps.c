#include "analysis/maps/maps.h"

#include <sys/mman.h>

void wm_maps_free(struct wm_maps *maps)
{
	wm_vec_each(process, &maps->processes) {
		wm_space_release(process->space);
		wm_vec_free(&process->shown);
	}
	wm_vec_free(&maps->processes);
	wm_table_free(&maps->latest);
	wm_table_free(&maps->files);
	wm_table_free(&maps->uses);
	wm_vec_free(&maps->shared_files);
	wm_vec_free(&maps->shared_pages);
}

struct wm_mapping_facts wm_maps_facts(const struct wm_maps *maps, const struct wm_mapping *mapping)
{
	const struct wm_machine *machine = wm_profile_machine(maps->profile);
	const struct wm_dso *dso = wm_machine_dso(machine, mapping->dso);
	bool has_file = dso->kind == WM_DSO_FILE || wm_inode_is_known(&dso->key.inode), certain;
	struct wm_build_id id = wm_dsos_build_id(&machine->dsos, dso, &certain);
	struct wm_mapping_facts facts = {
		.name = wm_dso_is_generated(dso) ? "[generated code]" : dso->key.name,
		.permissions = { mapping->prot & PROT_READ ? 'r' : '-',
				 mapping->prot & PROT_WRITE ? 'w' : '-',
				 mapping->prot & PROT_EXEC ? 'x' : '-',
				 mapping->flags & MAP_SHARED ? 's'
				 : mapping->flags            ? 'p'
							     : '?' },
		.offset = has_file ? mapping->offset : 0,
		.inode = dso->key.inode,
	};

	/* Recorders look at a file only when its code is mapped. */
	if (certain && (mapping->prot & PROT_EXEC || !wm_inode_is_known(&facts.inode)))
		facts.build_id = id;
	return facts;
}

/* The machine runs on past the time that was asked for, so each process has a space of our own. */
static bool copy_space(struct wm_maps_process *process, const struct wm_thread *thread)
{
	wm_space_release(process->space);
	process->space = wm_space_copy(thread->process->space, 0);
	return process->space;
}

static struct wm_maps_process *process_of(struct wm_maps *maps, const struct wm_thread *thread,
					  bool is_new)
{
	size_t known = maps->latest.count;
	struct wm_latest_process *latest = wm_table_put(&maps->latest, &thread->pid);
	struct wm_maps_process process = { thread->pid, thread->name, .exit_time = UINT64_MAX };

	if (!latest)
		return NULL;
	if (is_new || maps->latest.count > known) {
		latest->index = (uint32_t)maps->processes.count;
		if (!wm_vec_push(&maps->processes, process) ||
		    !copy_space(wm_vec_last(&maps->processes), thread))
			return NULL;
	}
	return &maps->processes.items[latest->index];
}

static int follow(struct wm_maps *maps, const struct wm_record *record,
		  const struct wm_thread *thread)
{
	uint32_t type = record->header.type;
	struct wm_maps_process *process =
		process_of(maps, thread, type == WM_RECORD_FORK && thread->key == thread->pid);

	if (!process)
		return -ENOMEM;
	if (wm_is_exec(record->header)) {
		process->chosen = false;
		if (!copy_space(process, thread))
			return -ENOMEM;
	}
	if (thread->key == thread->pid)
		process->comm = thread->name;
	process->chosen |= wm_filter_takes_thread(wm_profile_filter(maps->profile), thread->pid,
						  thread->key, thread->name);
	process->exit_time = thread->process->live_threads ? UINT64_MAX : record->sample.time;
	if (type != WM_RECORD_MMAP && type != WM_RECORD_MMAP2)
		return 0;

	const struct wm_mapping *mapping =
		wm_space_find(thread->process->space, record->mmap.start);

	return mapping ? wm_space_map(process->space, mapping) : 0;
}

static int take_record(struct wm_maps *maps, struct wm_profile *profile,
		       const struct wm_record *record)
{
	int32_t tid;

	switch (record->header.type) {
	case WM_RECORD_MMAP:
	case WM_RECORD_MMAP2:
		tid = wm_record_mode(record) == WM_MODE_USER ||
				      wm_record_mode(record) == WM_MODE_UNKNOWN
			      ? record->mmap.tid
			      : -1;
		break;
	case WM_RECORD_COMM:
		tid = record->comm.tid;
		break;
	case WM_RECORD_FORK:
	case WM_RECORD_EXIT:
		tid = record->task.tid;
		break;
	default:
		return 0;
	}

	const struct wm_thread *thread = wm_table_get(&wm_profile_machine(profile)->threads, &tid);
	bool too_late = wm_profile_is_filtered(profile) &&
			record->sample.time > wm_profile_window_end(profile);

	return tid == -1 || !thread || too_late ? 0 : follow(maps, record, thread);
}

static bool is_wanted(const struct wm_maps *maps, const struct wm_filter *mapped,
		      const struct wm_mapping *mapping)
{
	return !mapped->dsos.count ||
	       wm_filter_takes_dso(mapped, wm_maps_facts(maps, mapping).name);
}

static int take_sample(struct wm_maps *maps, const struct wm_filter *mapped,
		       const struct wm_item *item)
{
	uint64_t address = item->entry.record.sample.addr;
	const struct wm_mapping *mapping =
		address ? wm_space_find(item->thread->process->space, address) : NULL;

	maps->has_addresses |= address != 0;
	maps->has_gaps |= address && item->weight > 1;
	if (!mapping || !is_wanted(maps, mapped, mapping))
		return 0;

	const struct wm_maps_process *process = process_of(maps, item->thread, false);

	return process ? wm_maps_touch(maps, (uint32_t)(process - maps->processes.items), mapping,
				       address)
		       : -ENOMEM;
}

struct listing {
	const struct wm_maps *maps;
	const struct wm_filter *mapped;
	struct wm_maps_process *process;
};

static int list_mapping(const struct wm_mapping *mapping, void *context)
{
	struct listing *listing = context;

	if (!is_wanted(listing->maps, listing->mapped, mapping))
		return 0;
	return wm_vec_push(&listing->process->shown, *mapping) ? 0 : -ENOMEM;
}

int wm_maps_read(struct wm_profile *profile, const struct wm_filter *mapped, struct wm_maps *maps,
		 struct wm_error *err)
{
	const struct wm_item *item;
	int rc;

	*maps = (struct wm_maps){ .profile = profile };
	while ((rc = wm_profile_next(profile, &item, err)) > 0) {
		rc = item->is_sample ? take_sample(maps, mapped, item)
				     : take_record(maps, profile, &item->entry.record);
		if (rc < 0)
			return rc;
	}
	wm_vec_each(process, &maps->processes) {
		if (rc == 0 && process->chosen &&
		    process->exit_time >= wm_profile_window_start(profile))
			rc = wm_space_visit(process->space, list_mapping,
					    &(struct listing){ maps, mapped, process });
		wm_space_release(wm_take(process->space));
	}
	return rc;
}
