/** The names beside the tracks, which select threads and fold processes. */
import { button, fitted, make } from "#ui/dom.js";
import { count, plural, size } from "#ui/format.js";

/** @typedef {import("#model/session.js").Session} Session */

/**
 * A plain click chooses these alone, or all again; with Ctrl, Cmd or Shift it adds or removes them.
 * @param {Session} session @param {number[]} threads @param {MouseEvent} event
 */
function chooseThreads(session, threads, event) {
  const wanted = new Set(threads);
  const others = session.state.threads.filter((thread) => !wanted.has(thread));
  const allChosen = session.state.threads.length - others.length === threads.length;
  if (event.ctrlKey || event.metaKey || event.shiftKey)
    session.set({ threads: allChosen ? others : [...others, ...threads] });
  else session.set({ threads: allChosen && !others.length ? [] : threads, span: -1 });
}

/** @param {Session} session @param {number[]} threads @param {string} name @param {string} note @param {string} whole */
function chooser(session, threads, name, note, whole) {
  /** @param {MouseEvent} event */
  const onclick = (event) => chooseThreads(session, threads, event);
  const title = `${whole} ${note}\nClick to select; with Ctrl to add`;
  return make("button", { type: "button", className: "name", title, onclick }, make("span", "", name), make("small", "", note));
}

/** @param {Session} session @param {import("#timeline/tracks.js").Track} track @param {() => void} onFold */
export function makeLabel(session, track, onFold) {
  const label = make("div", `label ${track.kind}`);
  label.style.height = `${track.height}px`;
  if (track.kind === "process") {
    const fold = () => {
      track.folded = !track.folded;
      onFold();
    };
    const { name, pid, command } = session.data.processes[track.process];
    label.append(button("", "Fold or unfold", fold, "twisty"), chooser(session, track.threads, name, `pid ${pid}`, command ?? name));
  } else if (track.kind === "thread") {
    const { name, tid, process } = session.data.threads[track.thread];
    label.classList.toggle("nested", track.nested);
    label.append(chooser(session, [track.thread], name, tid > 0 ? String(tid) : "", (!track.nested && session.data.processes[process].command) || name));
    if (track.hidden) label.append(make("small", "warning", `${plural(track.hidden, "span")} too deep to draw`));
  } else {
    const { title, isBytes, low, high } = track.counter;
    const extent = [low, high].map(isBytes ? size : count).join(" to ");
    label.classList.add("nested");
    label.append(make("div", "name", fitted(title), make("small", "", fitted(extent))));
  }
  return label;
}
