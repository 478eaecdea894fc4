/* A profile's flame graph, coloured by the kind of code. */
#include <stdio.h>

#include "base/text/units.h"
#include "formats/export.h"
#include "formats/flame/flame.h"
#include "profile/measures.h"

enum kind { NATIVE, GENERATED, KERNEL, UNKNOWN, CUT, KIND_COUNT };

static const struct {
	const char *text;
	uint32_t from, to; /* a function's name picks a colour between the two */
	const char *note;  /* before the dso's name */
} kinds[KIND_COUNT] = {
	[NATIVE] = { "native", 0xf9a06b, 0xfcd982, "" },
	[GENERATED] = { "JIT", 0x86d19a, 0xc0e69a, "JIT: " },
	[KERNEL] = { "kernel", 0x8dbcf2, 0xaadcf0, "kernel: " },
	[UNKNOWN] = { "no name", 0xe2d8cc, 0xe2d8cc, "" },
	[CUT] = { "cut stack", 0xdfa3e3, 0xdfa3e3,
		  "these stacks could not be followed to their roots" },
};

struct painter {
	struct wm_call_tree tree;
	WM_TABLE(struct generated_dso { const char *key; }) generated;
};

static void painter_free(struct painter *painter)
{
	wm_call_tree_free(&painter->tree);
	wm_table_free(&painter->generated);
}

static enum kind kind_of(const struct painter *painter, const struct wm_label_key *label)
{
	if (label->is_cut)
		return CUT;
	if (label->in_kernel)
		return KERNEL;
	if (wm_table_get(&painter->generated, &label->dso))
		return GENERATED;
	return strcmp(label->function, WM_UNKNOWN_NAME) == 0 ? UNKNOWN : NATIVE;
}

static uint32_t shade(enum kind kind, uint8_t part)
{
	return wm_flame_blend(kinds[kind].from, kinds[kind].to, part);
}

static void paint_node(void *context, uint32_t node, struct wm_flame_paint *paint)
{
	const struct painter *painter = context;
	const struct wm_label_key *label = wm_node_label(&painter->tree, node);
	enum kind kind = kind_of(painter, label);

	paint->colour = shade(kind, (uint8_t)wm_hash(label->function, strlen(label->function)));
	snprintf(paint->note, sizeof(paint->note), "%s%s", kinds[kind].note,
		 label->dso ? wm_base_name(label->dso) : "");
}

/* legend has room for every kind and its end. */
static void list_kinds(const struct painter *painter, struct wm_flame_legend *legend)
{
	bool occurs[KIND_COUNT] = {};

	wm_vec_each(label, &painter->tree.labels)
		occurs[kind_of(painter, &label->key)] = true;
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (occurs[kind])
			*legend++ = (struct wm_flame_legend){ kinds[kind].text, shade(kind, 0x40) };
}

static void write_subtitle(const struct wm_call_tree *tree, uint32_t index,
			   const struct wm_event *event, struct wm_out *out)
{
	const struct wm_node *nodes = tree->nodes.items;
	struct wm_weight sum = {};

	for (uint32_t node = nodes[WM_TREE_ROOT].first_child; node; node = nodes[node].next_sibling)
		if (wm_node_context(tree, node)->event == index)
			wm_weight_add(&sum, nodes[node].total);
	wm_out_printf(out, "%s sample%s of %s", wm_count_text(sum.samples).text,
		      wm_plural(sum.samples), event->name);
	if (wm_attr_weighs_time(&event->attr))
		wm_out_printf(out, ", %s", wm_duration_text(sum.period).text);
	else if (wm_attr_counts_bytes(&event->attr))
		wm_out_printf(out, ", %s", wm_size_text(sum.period).text);
}

int wm_export_svg(struct wm_profile *profile, struct wm_out *out, struct wm_error *err)
{
	WM_CLEANUP(painter_free) struct painter painter = {};
	WM_AUTO_OUT struct wm_out subtitle = WM_OUT_MEMORY;
	struct wm_flame_legend legend[KIND_COUNT + 1] = {};
	int rc = wm_profile_summarise(profile, WM_BY(COMM) | WM_BY(DSO) | WM_BY(SYMBOL),
				      &painter.tree, err);

	if (rc < 0)
		return rc;
	wm_vec_each(dso, &wm_profile_machine(profile)->dsos.all)
		if (wm_dso_is_generated(dso) && !wm_table_put(&painter.generated, &dso->key.name))
			return -ENOMEM;
	list_kinds(&painter, legend);

	struct wm_flame flame = {
		.tree = &painter.tree,
		.event = wm_profile_main_event(profile, &painter.tree),
		.title = wm_base_name(wm_reader_name(wm_profile_reader(profile))),
		.subtitle = "no samples",
		.legend = legend,
		.paint = paint_node,
		.painter = &painter,
	};

	if (flame.event != WM_NONE) {
		const struct wm_event *event =
			&wm_profile_header(profile)->events.items[flame.event];

		write_subtitle(&painter.tree, flame.event, event, &subtitle);
		flame.subtitle = wm_out_string(&subtitle);
		flame.unit = wm_attr_unit(&event->attr);
	}
	return subtitle.error ?: wm_flame_draw(&flame, out);
}
