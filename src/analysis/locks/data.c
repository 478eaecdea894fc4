/* Locks for programs: JSON and CSV. */
#include <inttypes.h>
#include <math.h>

#include "analysis/explain/frames.h"
#include "analysis/locks/locks.h"
#include "base/text/escape.h"
#include "profile/origins/trace.h"

static const char *comm_of(const struct wm_locks *locks, const struct wm_lock_party *party)
{
	return wm_node_context(&locks->tree, wm_node_top(&locks->tree, party->key.node))->comm;
}

static void write_parties(const struct wm_locks *locks, const char *key,
			  const wm_lock_parties *parties, struct wm_json *json)
{
	wm_json_begin_array(json, key);
	wm_vec_each(party, parties) {
		wm_json_begin_object(json, NULL);
		wm_json_string(json, "comm", comm_of(locks, party));
		wm_json_string(json, "kind", wm_origin_kind_name(party->key.kind));
		wm_write_stack_json(&locks->tree, party->key.node, false, json);
		wm_json_i64(json, "ns", llround(party->time));
		wm_json_end_object(json);
	}
	wm_json_end_array(json);
}

void wm_locks_write_json(const struct wm_locks *locks, struct wm_out *out)
{
	struct wm_json json = { out };

	wm_json_begin_object(&json, NULL);
	wm_json_begin_array(&json, "locks");
	wm_vec_each(contention, &locks->all) {
		wm_json_begin_object(&json, NULL);
		wm_json_string(&json, "name", contention->name);
		if (contention->lock.address)
			wm_json_address(&json, "address", contention->lock.address);
		else
			wm_json_string(&json, "address", NULL);
		wm_json_u64_if(&json, "pid", contention->lock.address,
			       (uint64_t)contention->lock.pid);
		wm_json_u64(&json, "waits", contention->waits);
		wm_json_u64(&json, "wait_ns", contention->time);
		wm_json_u64(&json, "longest_ns", contention->longest);
		wm_json_u64(&json, "holder_unknown_ns", contention->unattributed);
		write_parties(locks, "waiters", &contention->parties[WM_WAITER], &json);
		write_parties(locks, "holders", &contention->parties[WM_HOLDER], &json);
		wm_json_end_object(&json);
	}
	wm_json_end_array(&json);
	wm_json_u64(&json, "unclassified_ns", locks->unclassified);
	wm_json_end_object(&json);
}

static void write_row(const struct wm_locks *locks, const struct wm_contention *contention,
		      enum wm_lock_role role, const struct wm_lock_party *party, struct wm_out *out)
{
	wm_out_csv(out, contention->name);
	wm_out_printf(out, ",%#" PRIx64 ",%" PRId64 ",%s,", contention->lock.address,
		      contention->lock.pid, role == WM_WAITER ? "waiter" : "holder");
	wm_out_csv(out, comm_of(locks, party));
	wm_out_printf(out, ",%s,%.0f,", wm_origin_kind_name(party->key.kind), party->time);
	wm_write_stack_cell(&locks->tree, party->key.node, false, out);
	wm_out_char(out, '\n');
}

void wm_locks_write_csv(const struct wm_locks *locks, struct wm_out *out)
{
	wm_out_text(out, "lock,address,pid,role,comm,kind,ns,stack\n");
	wm_vec_each(contention, &locks->all)
		for (enum wm_lock_role role = 0; role < WM_LOCK_ROLES; role++)
			wm_vec_each(party, &contention->parties[role])
				write_row(locks, contention, role, party, out);
}
