// Has the TypeScript that the argument names check a small program and its libraries, again and again.
const typescript = require(process.argv[2]);

require("fs").writeFileSync("made.ts", "const squares: number[] = [1, 2].map((x) => x * x);");
for (;;) typescript.getPreEmitDiagnostics(typescript.createProgram(["made.ts"], { noEmit: true }));
