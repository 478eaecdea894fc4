/** The names beside the tracks, which select threads and fold processes. */
import { button, make } from "#ui/dom.js";
import { count, plural } from "#ui/format.js";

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

/** @param {Session} session @param {number[]} threads @param {string} name @param {string} note */
function chooser(session, threads, name, note) {
  /** @param {MouseEvent} event */
  const onclick = (event) => chooseThreads(session, threads, event);
  const title = `${name} ${note}\nClick to select; with Ctrl to add`;
  return make("button", { type: "button", className: "name", title, onclick }, make("span", "", name), make("small", "", note));
}

/** @param {Session} session @param {import("#timeline/tracks.js").Track} track @param {() => void} onFold */
export function makeLabel(session, track, onFold) {
  const label = make("div", `label ${track.kind}`);
  label.style.height = `${track.height}px`;
  if (track.kind === "process") {
    const fold = () => {
      track.folded = !track.folded;
      label.firstElementChild?.setAttribute("aria-expanded", String(!track.folded));
      onFold();
    };
    const twisty = Object.assign(button("", "Fold or unfold", fold, "twisty"), { ariaExpanded: "true" });
    label.append(twisty, chooser(session, track.threads, track.name, `pid ${track.pid}`));
  } else if (track.kind === "thread") {
    const { name, tid } = session.data.threads[track.thread];
    label.classList.toggle("nested", track.nested);
    label.append(chooser(session, [track.thread], name, tid > 0 ? String(tid) : ""));
    if (track.hidden) label.append(make("small", "warning", `${plural(track.hidden, "span")} too deep to draw`));
  } else {
    const { name, low, high } = track.counter;
    const title = session.data.names[name];
    label.classList.add("nested");
    label.append(make("div", { className: "name", title }, make("span", "", title), make("small", "", `${count(low)} to ${count(high)}`)));
  }
  return label;
}
