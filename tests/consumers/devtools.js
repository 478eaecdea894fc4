// Prints what the trace engine of Chrome's DevTools finds in a trace: the samples and the self
// milliseconds of each function, and the other events of its threads.
import { analyzeTrace } from "@paulirish/trace_engine/analyze-trace.mjs";

const { Renderer, Samples } = (await analyzeTrace(process.argv[2])).parsedTrace.data;
const samples = {};
const self = {};
const events = [];

for (const threads of Samples.profilesInProcess.values()) {
  for (const { parsedProfile } of threads.values()) {
    for (const id of parsedProfile.samples) {
      const name = parsedProfile.nodeById(id).functionName;

      samples[name] = (samples[name] ?? 0) + 1;
    }
  }
}
for (const { threads } of Renderer.processes.values()) {
  for (const entry of [...threads.values()].flatMap(({ entries }) => entries)) {
    const name = entry.callFrame?.functionName;

    if (name) self[name] = (self[name] ?? 0) + (Renderer.entryToNode.get(entry)?.selfTime ?? 0) / 1000;
    else events.push(entry);
  }
}
console.log(JSON.stringify({ samples, self, events }));
