/**
 * For every recording in the directory, every measure and many seeded selections, the page's model
 * gives what report, spans, explain and locks give. It needs no browser.
 */
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { explainCommand } from "#model/command.js";
import { KINDS, hasPlace, unpack } from "#model/data.js";
import { findParties, sumLocks } from "#model/locks.js";
import { findOrigins } from "#model/origins.js";
import { Profile } from "#model/profile.js";
import { askAbout, spansIn } from "#model/question.js";
import { Session } from "#model/session.js";
import { percentile } from "#model/signposts.js";
import { DEFAULTS } from "#model/state.js";
import { ask, askShell, waymark } from "./commands.js";

const SELECTIONS = 12;

function seeded(seed) {
  return (limit) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
}

async function load(...words) {
  const html = waymark("view", ...words, "-o", "-");
  return new Session(new Profile(await unpack(...["json", "columns"].map((id) => new RegExp(`id="${id}">([^<]*)`).exec(html)[1]))));
}

/** A range and threads, in every combination, and the flags that select the same. */
function select({ data }, random, turn) {
  const times = [0, 1].map(() => Math.max(0, data.begin) + random(data.end - Math.max(0, data.begin))).sort((a, b) => a - b);
  const tids = [0, 1].map(() => data.threads[random(data.threads.length)].tid);
  const range = turn & 1 ? times : null;
  const threads = turn & 2 ? [...data.threads.keys()].filter((thread) => tids.includes(data.threads[thread].tid)) : [];
  const flags = [...(range ? ["--time", range.map((ns) => `${ns}ns`).join()] : []), ...(threads.length ? ["--tid", tids.join()] : [])];
  return { state: { ...DEFAULTS, range, threads }, flags };
}

/** Sums by key must be equal, but for the rounding of each of their terms. */
function assertSums(page, command, what) {
  const sums = new Map();
  [page, command].forEach((pairs, side) => {
    for (const [key, value] of pairs) {
      const sum = sums.get(key) ?? { values: [0, 0], terms: 0 };
      sums.set(key, sum);
      sum.values[side] += value;
      sum.terms++;
    }
  });
  const unequal = [...sums].filter(([, { values, terms }]) => !(Math.abs(values[0] - values[1]) <= 8 * terms));
  assert.deepEqual(unequal.map(([key, { values }]) => `${key}: ${values.join(" in the page, but ")}`), [], what);
}

function compareWithReport(session, file, flags) {
  const { metric, byFunction, profile, data } = session;
  const measure = metric.waits || metric.heap ? ["--measure", metric.id] : [];
  const { events } = ask("report", file, ...measure, ...flags);
  const rows = (measure.length ? events[0] : events.find(({ name }) => name === data.events[metric.event].name))?.rows ?? [];
  const listed = [...profile.functions.entries()].filter(([, { kind }]) => kind !== "cut");
  assertSums(
    listed.flatMap(([func, { name }]) => (byFunction.total[func] ? [[`self of ${name}`, byFunction.self[func]], [`total of ${name}`, byFunction.total[func]]] : [])),
    rows.filter(({ symbol }) => symbol !== "[truncated]").flatMap((row) => [[`self of ${row.symbol}`, row.period], [`total of ${row.symbol}`, row.total_period]]),
    `report ${file} ${[...measure, ...flags].join(" ")} (${metric.label})`,
  );
  return rows.length;
}

function compareWithSpans({ profile, data, state }, file, flags) {
  const shown = data.names.map((_, name) => spansIn(profile, state, name)).filter(({ kind, all }) => kind === "own" && all.length);
  assert.deepEqual(
    shown.map(({ name, durations }) => [data.names[name], durations.length, ...[500, 990, 1000].map((rank) => percentile(durations, rank))]).sort(),
    ask("spans", file, ...flags).spans.filter(({ count }) => count).map((span) => [span.name, span.count, span.p50_ns, span.p99_ns, span.max_ns]).sort(),
    `spans ${file} ${flags.join(" ")}`,
  );
  return shown.length;
}

/** With the command that the page itself offers. */
function compareWithExplain({ profile, state }, spans) {
  const question = askAbout(profile, state, spans);
  const command = question.slow.length && explainCommand(profile, state, question);
  if (!command) return 0;
  const { pools, findings } = findOrigins(profile, question);
  const { slow, typical, origins } = askShell(command);
  const nameOf = (node) => profile.functions[profile.tree.func[node]]?.name;
  assert.deepEqual(pools, [slow, typical].map(({ count, mean_ns }) => ({ count, mean: mean_ns })), command);
  const key = (kind, comm, frame) => (hasPlace(KINDS.indexOf(kind)) ? `${kind} on ${comm} in ${spans.kind === "elapsed" && kind === "cpu" ? "all" : (frame ?? "[stack unknown]")}` : kind);
  assertSums(
    findings.flatMap(({ kind, comm, node, extra }) => [[key(KINDS[kind], comm, nameOf(node)), extra]]),
    origins.map(({ kind, comm, frame, extra_ns }) => [key(kind, comm, frame), extra_ns]),
    command,
  );
  return findings.length;
}

function compareWithLocks({ selection, data }, file, flags) {
  const { time } = sumLocks(selection);
  const { locks } = ask("locks", file, ...flags);
  assertSums(
    data.locks.flatMap(({ name }, lock) => {
      const { waiters, holders, unattributed } = findParties(selection, lock);
      const parties = Object.entries({ waiters, holders }).flatMap(([role, some]) => some.map((party) => [`${name} ${role} ${data.threads[party.thread].name} ${KINDS[party.kind]}`, party.time]));
      return [[name, time[lock]], [`${name} unknown`, unattributed], ...parties];
    }),
    locks.flatMap((lock) => [
      [lock.name, lock.wait_ns],
      [`${lock.name} unknown`, lock.holder_unknown_ns],
      ...["waiters", "holders"].flatMap((role) => lock[role].map(({ comm, kind, ns }) => [`${lock.name} ${role} ${comm} ${kind}`, ns])),
    ]),
    `locks ${file} ${flags.join(" ")}`,
  );
  return locks.length;
}

/** Each gives how many figures it compared, for one selection. */
const COMPARISONS = {
  report(session, file, { state, flags }, random) {
    const own = session.data.names.map((_, name) => spansIn(session.profile, DEFAULTS, name)).filter(({ kind, all }) => kind === "own" && all.length);
    const spans = own[random(2 * own.length)];
    const slower = spans?.sorted[random(spans.sorted.length)];
    const spanFlags = spans ? ["--span", session.data.names[spans.name], "--slower-than", `${slower}ns`] : [];
    return session.profile.metrics.filter(({ id }) => id !== "live" || state.range).reduce((sum, { id }) => {
      session.state = { ...state, ...(spans && { within: spans.name, slower }), metric: id };
      return sum + compareWithReport(session, file, [...flags, ...spanFlags]);
    }, 0);
  },
  spans: (session, file, { flags }) => (session.data.sites.some(({ kind, name }) => kind === "own" && session.profile.signposts.spansNamed[name].length) ? compareWithSpans(session, file, flags) : 0),
  explain(session, _file, { state }, random) {
    return session.data.names.reduce((sum, _, name) => {
      const { all, sorted } = spansIn(session.profile, state, name);
      const choices = [{}, { within: name, slower: sorted[random(all.length)] }, { span: all[random(all.length)] }, { within: name, label: session.data.spans.label[all[random(all.length)]] }];
      session.state = { ...state, ...(all.length && choices[random(choices.length)]) };
      return sum + compareWithExplain(session, spansIn(session.profile, session.state, name));
    }, 0);
  },
  locks: (session, file, { flags }) => (session.data.locks.length ? compareWithLocks(session, file, flags) : 0),
};

const compared = Object.fromEntries(Object.keys(COMPARISONS).map((command) => [command, 0]));

for (const file of readdirSync(".").filter((name) => name.endsWith(".data"))) {
  const session = await load(file);
  for (const [command, compare] of Object.entries(COMPARISONS))
    await test(`${command} of ${file}`, async () => {
      const random = seeded(file.length);
      for (let turn = 0; turn < SELECTIONS; turn++) {
        const selection = select(session, random, turn);
        session.state = selection.state;
        compared[command] += compare(session, file, selection, random);
      }
    });
}

/** The waiting that each thread caused by holding each lock. */
function holders({ selection, data }) {
  return data.locks.flatMap(({ name }, lock) => findParties(selection, lock).holders.map(({ thread, time }) => [`${name} ${data.threads[thread].name}`, time]));
}

for (const file of readdirSync(".").filter((name) => name.endsWith(".data")))
  await test(`a page that was written with a filter, of ${file}`, async () => {
    const [whole, random] = [await load(file), seeded(file.length)];
    for (let turn = 1; turn < SELECTIONS && whole.data.locks.length; turn++) {
      const { state, flags } = select(whole, random, turn);
      const part = await load(file, ...flags);
      whole.state = state;
      assertSums(holders(part), holders(whole), `view ${file} ${flags.join(" ")}`);
      if (!state.threads.length && state.range) {
        for (const name of part.data.names.keys()) {
          const spans = spansIn(part.profile, part.state, name);
          if (spans.kind === "own") compareWithExplain(part, spans);
        }
      }
    }
  });

test("each command had figures to compare", () => {
  for (const [command, count] of Object.entries(compared)) assert.ok(count >= SELECTIONS / 2, command);
});
