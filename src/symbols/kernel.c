#include "symbols/kernel.h"

#include <limits.h>
#include <stdio.h>

#include "base/os/file.h"
#include "base/os/thread.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"
#define LARGEST_KERNEL WM_MIB(128)
#define END_SLACK WM_KIB(8)

static void join_loader(struct wm_kernel_names *names)
{
	if (names->loading)
		pthread_join(names->loader, NULL);
	names->loading = false;
}

void wm_kernel_names_free(struct wm_kernel_names *names)
{
	join_loader(names);
	wm_kallsyms_free(wm_take(names->kallsyms));
	wm_kallsyms_copy_close(wm_take(names->cached));
	wm_vec_free(&names->modules);
}

static const char *reference_symbol(const struct wm_dso *kernel)
{
	return kernel->symbol && kernel->symbol[0] ? kernel->symbol : "_text";
}

static bool is_running_kernel(const struct wm_kernel_names *names, const struct wm_dso *kernel)
{
	const struct wm_origin *origin = names->origin;
	bool certain;
	struct wm_build_id recorded = wm_dsos_build_id(&names->machine->dsos, kernel, &certain);
	struct wm_build_id running = wm_kernel_build_id();

	if (recorded.size && running.size)
		return wm_build_id_equal(&recorded, &running);
	/* Failing that, all else must agree, down to where it was loaded. */
	return origin->header->kernel_release && wm_origin_is_this_kernel_release(origin) &&
	       wm_origin_is_this_host(origin) &&
	       kernel->load_address == wm_kallsyms_peek(RUNNING_KALLSYMS, reference_symbol(kernel));
}

/* Whether kallsyms is, by the user's word or by being read now, from the time of the recording. */
static bool is_contemporary(const struct wm_kernel_names *names)
{
	return names->kallsyms_path || names->origin->live;
}

/* Why the running kernel's symbols are not the recording's; NULL if they are. */
static const char *objection(const struct wm_kernel_names *names)
{
	const struct wm_dso *kernel = wm_machine_dso(names->machine, WM_KERNEL_DSO);

	if (is_contemporary(names))
		return NULL;
	if (!is_running_kernel(names, kernel))
		return "it is not known to be the running kernel; give its symbols with --kallsyms";
	return kernel->load_address ? NULL : "the recording does not say where it was loaded";
}

static void *load(void *context)
{
	struct wm_kernel_names *names = context;

	names->load_status =
		wm_kallsyms_load(names->kallsyms_path ?: RUNNING_KALLSYMS, &names->kallsyms);
	return NULL;
}

/* perf record leaves a copy, which outlasts an upgrade and need not be read whole. */
static bool has_cached_copy(struct wm_kernel_names *names)
{
	if (names->cache_tried)
		return names->cached;
	names->cache_tried = true;

	const struct wm_dso *kernel = wm_machine_dso(names->machine, WM_KERNEL_DSO);
	char text[WM_BUILD_ID_TEXT], path[PATH_MAX];
	bool certain;
	struct wm_build_id id = wm_dsos_build_id(&names->machine->dsos, kernel, &certain);

	if (!names->build_id_cache || names->kallsyms_path || !id.size || !kernel->load_address)
		return false;
	wm_build_id_text(&id, text);
	snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s/kallsyms", names->build_id_cache, text,
		 text + 2);

	uint64_t then = wm_kallsyms_peek(path, reference_symbol(kernel));

	if (!then || wm_kallsyms_copy_open(path, &names->cached) < 0)
		return false;
	names->cached_slide = then - kernel->load_address;
	return names->cached;
}

void wm_kernel_names_expect(struct wm_kernel_names *names)
{
	if (names->begun || has_cached_copy(names))
		return;
	names->begun = true;
	names->loading =
		!objection(names) && wm_thread_start(&names->loader, "kallsyms", load, names) == 0;
}

void wm_kernel_names_adopt(struct wm_kernel_names *names, struct wm_kallsyms *running)
{
	if (running && !names->kallsyms_path) {
		names->kallsyms = running;
		names->begun = names->cache_tried = true;
	} else {
		wm_kallsyms_free(running);
	}
}

/* A kernel may be built without modules, and so without their list. */
static int list_modules(struct wm_kernel_names *names)
{
	WM_AUTO_OUT struct wm_out list = WM_OUT_MEMORY;
	int rc = wm_read_file(WM_MODULES_PATH, WM_MIB(16), &list);

	if (rc < 0 || !list.size)
		return rc == -ENOMEM ? rc : 0;
	rc = wm_modules_parse((char *)wm_out_string(&list), &names->modules);
	wm_vec_each(module, &names->modules)
		module->build_id = wm_module_build_id(module->name);
	return rc;
}

/* perf maps the kernel up to one of these symbols, by its version; others map far more. */
static bool has_other_extent(const struct wm_kallsyms *copy, const struct wm_dso *kernel,
			     uint64_t slide)
{
	static const char *const ends[] = { "_etext", "_edata", "_end", "__brk_limit",
					    "_einittext" };
	uint64_t end = kernel->end_address + slide;

	if (!kernel->load_address || kernel->end_address - kernel->load_address > LARGEST_KERNEL ||
	    !wm_kallsyms_address_of(copy, "_etext"))
		return false;
	for (size_t i = 0; i < WM_COUNT(ends); i++)
		if (end - wm_kallsyms_address_of(copy, ends[i]) < END_SLACK)
			return false;
	return true;
}

/* Whether some symbols lie as they do in the running kernel, wherever that was loaded. */
static bool is_copy_of_running(const struct wm_kallsyms *copy)
{
	static const char *const probes[] = { "_etext", "schedule", "do_exit", "vfs_read" };
	struct wm_kallsyms *running = NULL;
	bool same = wm_kallsyms_load(RUNNING_KALLSYMS, &running) == 0;

	for (size_t i = 0; same && i < WM_COUNT(probes); i++)
		same = wm_kallsyms_address_of(copy, probes[i]) -
			       wm_kallsyms_address_of(copy, "_stext") ==
		       wm_kallsyms_address_of(running, probes[i]) -
			       wm_kallsyms_address_of(running, "_stext");
	wm_kallsyms_free(running);
	return same;
}

/* A copy has no build id. But the running kernel has, so it can be compared with both. */
static bool is_from_another_kernel(const struct wm_kernel_names *names, const struct wm_dso *kernel)
{
	bool certain;
	struct wm_build_id recorded = wm_dsos_build_id(&names->machine->dsos, kernel, &certain);
	struct wm_build_id running = wm_kernel_build_id();

	if (has_other_extent(names->kallsyms, kernel, names->slide))
		return true;
	if (!wm_kallsyms_peek(RUNNING_KALLSYMS, "_stext") ||
	    !wm_kallsyms_address_of(names->kallsyms, "_stext"))
		return false;

	bool has_ids = recorded.size && running.size;

	if (has_ids && wm_build_id_equal(&recorded, &running))
		return !is_copy_of_running(names->kallsyms);
	return (!wm_origin_is_this_kernel_release(names->origin) || (has_ids && names->slide)) &&
	       is_copy_of_running(names->kallsyms);
}

static int make_ready(struct wm_kernel_names *names)
{
	const struct wm_dso *kernel = wm_machine_dso(names->machine, WM_KERNEL_DSO);

	names->begun = true;
	join_loader(names);
	/* Asked again, since a pipe may describe its kernel after the first samples. */
	names->problem = objection(names);
	if (names->problem) {
		wm_kallsyms_free(wm_take(names->kallsyms));
		return 0;
	}
	if (!names->kallsyms && names->load_status != -EPERM)
		load(names);
	if (names->load_status < 0) {
		names->problem =
			names->load_status != -EPERM
				? "its kallsyms file cannot be read"
				: "kallsyms hides its addresses from this user; run as root";
		return names->load_status == -ENOMEM ? -ENOMEM : 0;
	}

	uint64_t today = wm_kallsyms_address_of(names->kallsyms, reference_symbol(kernel));

	if (today && kernel->load_address)
		names->slide = today - kernel->load_address;
	if (names->kallsyms_path && is_from_another_kernel(names, kernel)) {
		names->problem = "the kallsyms file is from another kernel than the recording";
		wm_kallsyms_free(wm_take(names->kallsyms));
	}
	return is_contemporary(names) ? 0 : list_modules(names);
}

/* "[nf_nat]" and "/lib/modules/.../nf-nat.ko.xz" both give "nf_nat". */
static void module_name(const struct wm_dso *module, char *name, size_t size)
{
	const char *base = wm_base_name(module->key.name);

	snprintf(name, size, "%s", base + (base[0] == '['));
	name[strcspn(name, ".]")] = '\0';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

/* 0 if it is not loaded, or another build is. Recorders take its address from the same list. */
static uint64_t start_today(const struct wm_kernel_names *names, const struct wm_dso *dso,
			    const char *name)
{
	bool certain;
	struct wm_build_id then = wm_dsos_build_id(&names->machine->dsos, dso, &certain);

	wm_vec_each(module, &names->modules)
		if (strcmp(module->name, name) == 0 &&
		    (!then.size || !module->build_id.size ||
		     wm_build_id_equal(&then, &module->build_id)))
			return module->start;
	return 0;
}

/* Modules load anywhere, so one may have moved since, even within a boot. */
static bool find_in_module(const struct wm_kernel_names *names, const struct wm_dso *module,
			   uint64_t *address, struct wm_kernel_symbol *symbol)
{
	char name[NAME_MAX];

	module_name(module, name, sizeof(name));
	if (!is_contemporary(names)) {
		uint64_t today = start_today(names, module, name);

		if (!today)
			return false;
		*address += today - module->load_address;
	}
	return wm_kallsyms_find(names->kallsyms, *address, symbol) && symbol->module &&
	       strcmp(symbol->module, name) == 0;
}

static bool find_symbol(const struct wm_kernel_names *names, const struct wm_dso *dso,
			uint64_t *address, struct wm_kernel_symbol *symbol)
{
	if (dso->kind == WM_DSO_MODULE)
		return find_in_module(names, dso, address, symbol);
	*address += names->slide;
	/* Code outside the kernel proper comes and goes, so today's names fit only today. */
	return wm_kallsyms_find(names->kallsyms, *address, symbol) &&
	       (!symbol->module || is_contemporary(names));
}

static int find_in_cached_copy(const struct wm_kernel_names *names, uint64_t *address,
			       struct wm_kernel_symbol *symbol)
{
	int found = wm_kallsyms_copy_find(names->cached, *address + names->cached_slide, symbol);

	*address += found > 0 ? names->cached_slide : 0;
	return found;
}

int wm_kernel_describe(struct wm_kernel_names *names, uint32_t id, uint64_t address,
		       struct wm_place *place, const char **problem)
{
	const struct wm_dso *dso = wm_machine_dso(names->machine, id);
	struct wm_kernel_symbol symbol;
	bool has_copy = dso->kind != WM_DSO_MODULE && has_cached_copy(names);
	int found = has_copy ? find_in_cached_copy(names, &address, &symbol) : 0;

	*problem = NULL;
	if (found < 0)
		return found;
	/* Only today's list has the code that the kernel has made or loaded since the copy. */
	if (!found && (!has_copy || is_contemporary(names))) {
		if (!names->ready && make_ready(names) < 0)
			return -ENOMEM;
		names->ready = true;
		*problem = names->problem;
		found = names->kallsyms && find_symbol(names, dso, &address, &symbol);
	}
	if (found) {
		place->depth = 1;
		place->frames[0] = (struct wm_source_frame){ .function = symbol.name };
		place->function_offset = address - symbol.address;
	}
	return 0;
}
