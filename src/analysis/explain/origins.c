#include "analysis/explain/origins.h"

#include "analysis/explain/divergence.h"
#include "analysis/explain/names.h"
#include "analysis/explain/paths.h"
#include "analysis/explain/ranking.h"
#include "profile/origins/span_trace.h"

/* Where more spans than this are open at once on average, only some are traced, but at least so
 * many. */
enum { MOST_OPEN = 256, FEWEST_TRACED = 1000 };

struct search {
	struct wm_explanation *explanation;
	struct wm_span_tracer spans;
	struct wm_portions portions;
	struct wm_claim claim;
	wm_u32_vec groups; /* by thread and by whether it is another than the span's, from 1 */
};

static void search_free(struct search *search)
{
	wm_span_tracer_free(&search->spans);
	wm_portions_free(&search->portions);
	wm_vec_free(&search->groups);
}

/* A command's processes are told apart. A server's are alike, if their names are. */
static uint32_t group_of(struct search *search, uint32_t thread, bool apart)
{
	const struct wm_track *track = &search->explanation->timeline->tracks.items[thread];
	uint32_t *known = &search->groups.items[2 * thread + apart];
	bool by_process = search->explanation->question.subject == WM_OF_ELAPSED;

	if (!*known) {
		struct wm_group_key key = { search->explanation->threads.names.items[thread],
					    by_process ? track->pid : 0, apart };
		struct wm_group *group = wm_table_put(&search->portions.groups, &key);

		if (!group)
			return WM_NONE;
		group->thread = thread;
		*known = wm_table_id(&search->portions.groups, group) + 1;
	}
	if (search->claim.open[WM_SLOW])
		search->portions.groups.items[*known - 1].thread = thread;
	return *known - 1;
}

static int take_piece(void *context, const struct wm_piece *piece)
{
	struct search *search = context;
	struct wm_claim *claim = &search->claim;

	claim->apart = piece->depth;
	claim->group = group_of(search, piece->thread, claim->apart);
	claim->path = claim->open[WM_SLOW]
			      ? wm_path_of(&search->explanation->hops, &search->spans.tracer, piece)
			      : 0;
	if (claim->group == WM_NONE || claim->path == WM_NONE)
		return -ENOMEM;
	if (piece->shape)
		return wm_portions_add_wait(&search->portions, claim, piece->kind, piece->shape,
					    piece->begin, piece->end);
	wm_portions_add_awake(&search->portions, claim, piece->kind == WM_STATE_RUNNING,
			      piece->end - piece->begin);
	if (claim->open[WM_SLOW])
		search->portions.groups.items[claim->group].path = claim->path;
	return wm_portions_add_samples(&search->portions, claim, piece->thread, piece->begin,
				       piece->end);
}

static uint64_t stride_of(const struct wm_explanation *explanation, enum wm_side side)
{
	const struct wm_pool *pool = &explanation->pools[side];
	const struct wm_timeline *timeline = explanation->timeline;
	struct wm_window time = wm_timeline_clip(timeline, timeline->begin, timeline->end);
	double length = (double)(time.end - time.begin) + 1;
	uint64_t stride = (uint64_t)((double)pool->count * (double)pool->mean / length / MOST_OPEN);

	return WM_MAX(WM_MIN(stride, pool->count / FEWEST_TRACED), (uint64_t)1);
}

/* Gives the number of spans that would have this side's mean if they had the traced ones' time. */
static int trace_side(struct search *search, const uint8_t *roles, enum wm_side side, double *spans)
{
	const struct wm_signposts *signposts =
		wm_profile_signposts(search->explanation->timeline->profile);
	const struct wm_pool *pool = &search->explanation->pools[side];
	uint64_t stride = stride_of(search->explanation, side), met = 0;
	double traced = 0;
	int rc = 0;

	for (uint32_t id = 0; rc == 0 && id < signposts->spans.count; id++) {
		if (roles[id] != side || met++ % stride)
			continue;
		search->claim = (struct wm_claim){ .owner = id };
		search->claim.open[side] = 1;
		traced += (double)wm_span_duration(&signposts->spans.items[id]);
		rc = wm_trace_span(&search->spans, &signposts->spans.items[id]);
	}
	*spans = stride > 1 && traced ? traced / (double)pool->mean : (double)(pool->count ?: 1);
	return rc;
}

/* A step of a build is one line. So is the rest of a process that does most of the work. */
static void name_by_process(struct search *search)
{
	struct wm_explanation *explanation = search->explanation;
	double whole = (double)explanation->pools[WM_SLOW].mean;

	wm_vec_each(group, &search->portions.groups)
		if (!group->key.part && 2 * group->sides[WM_SLOW].running > whole)
			return;
	wm_vec_each(cause, &explanation->origins.causes)
		if (cause->key.kind == WM_STATE_RUNNING)
			cause->frame = wm_node_top(&explanation->tree, cause->key.node);
}

static bool add_step(struct wm_explanation *explanation, struct wm_step step)
{
	struct wm_step *last = explanation->story.count ? wm_vec_last(&explanation->story) : NULL;

	if (!last || memcmp(&last->finding.key, &step.finding.key, sizeof(step.finding.key)) != 0)
		return wm_vec_push(&explanation->story, step);
	last->duration += step.duration;
	return true;
}

static void drop_short_steps(struct wm_explanation *explanation)
{
	size_t count = explanation->story.count;

	explanation->story.count = 0;
	for (size_t i = 0; i < count; i++)
		if (100 * explanation->story.items[i].duration >=
		    WM_LEAST_STEP_PERCENT * (uint64_t)explanation->pools[WM_SLOW].mean)
			add_step(explanation, explanation->story.items[i]);
}

/* Joins the portions of the first slow span that follow each other and have one finding. */
static int tell_story(struct wm_explanation *explanation, const struct wm_portions *portions)
{
	const struct wm_signposts *signposts = wm_profile_signposts(explanation->timeline->profile);
	uint64_t offset = 0;

	wm_vec_each(portion, &portions->all) {
		if (portion->owner == WM_NONE || portion->owner != portions->all.items[0].owner)
			break;

		uint64_t duration = (uint64_t)(portion->time[WM_SLOW] *
					       (double)explanation->pools[WM_SLOW].count);
		uint64_t at = portion->begin - signposts->spans.items[portion->owner].begin;

		/* A sample's time is the end of what it stands for, or near it. */
		at -= portion->key.kind == WM_STATE_RUNNING ? WM_MIN(duration, at) : 0;
		offset = WM_MAX(offset, at);
		if (!add_step(explanation,
			      (struct wm_step){
				      offset, duration,
				      explanation->origins.findings.items[portion->cause] }))
			return -ENOMEM;
	}
	drop_short_steps(explanation);
	return 0;
}

static int rank(struct search *search, const double spans[WM_SIDES], const char *home)
{
	struct wm_explanation *explanation = search->explanation;
	struct wm_ranking *ranking = &explanation->origins;
	struct wm_portions *portions = &search->portions;

	if (wm_portions_weigh(portions, spans) < 0 ||
	    wm_portions_name(portions, &explanation->tree) < 0 || wm_name_paths(explanation) < 0 ||
	    wm_rank_causes(ranking, portions) < 0 ||
	    wm_choose_paths(explanation, portions, &ranking->causes) < 0 ||
	    wm_find_divergence(explanation, &ranking->causes, home) < 0)
		return -ENOMEM;
	if (explanation->question.subject == WM_OF_ELAPSED)
		name_by_process(search);
	if (wm_rank_findings(ranking, portions, &explanation->tree) < 0 ||
	    wm_choose_paths(explanation, portions, &ranking->findings) < 0 ||
	    (explanation->question.has_id && tell_story(explanation, portions) < 0))
		return -ENOMEM;
	wm_ranking_sort(ranking);
	return 0;
}

int wm_find_origins(struct wm_explanation *explanation, const uint8_t *roles, const char *home)
{
	const struct wm_timeline *timeline = explanation->timeline;
	WM_CLEANUP(search_free)
	struct search search = { explanation, .portions = { timeline, true } };
	double spans[WM_SIDES];

	search.spans.tracer.visit = take_piece;
	search.spans.tracer.context = &search;
	search.spans.tracer.follows_lives = explanation->question.subject == WM_OF_ELAPSED;
	if (!wm_vec_extend_to(&search.groups, 2 * timeline->tracks.count) ||
	    wm_find_thread_pools(&explanation->threads, timeline) < 0 ||
	    wm_span_tracer_init(&search.spans, timeline) < 0 ||
	    trace_side(&search, roles, WM_SLOW, &spans[WM_SLOW]) < 0 ||
	    trace_side(&search, roles, WM_TYPICAL, &spans[WM_TYPICAL]) < 0)
		return -ENOMEM;
	return rank(&search, spans, home);
}

int wm_rank_origin_sums(struct wm_explanation *explanation, const wm_origin_sums *sums)
{
	WM_CLEANUP(search_free)
	struct search search = { explanation, .portions = { explanation->timeline, true } };
	const double spans[] = { (double)explanation->pools[WM_SLOW].count,
				 (double)(explanation->pools[WM_TYPICAL].count ?: 1) };

	if (!wm_vec_extend_to(&search.groups, 2 * explanation->timeline->tracks.count) ||
	    wm_find_thread_pools(&explanation->threads, explanation->timeline) < 0)
		return -ENOMEM;
	wm_vec_each(sum, sums) {
		uint32_t group = group_of(&search, sum->thread, sum->path);

		if (group == WM_NONE ||
		    wm_portions_add_sum(&search.portions, group, sum, WM_SLOW) < 0 ||
		    wm_portions_add_sum(&search.portions, group, sum, WM_TYPICAL) < 0)
			return -ENOMEM;
		if (sum->time[WM_SLOW] > 0)
			search.portions.groups.items[group].path = sum->path;
	}
	return rank(&search, spans, "");
}
