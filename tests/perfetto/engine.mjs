// Runs the trace processor of Perfetto's UI, from the folder that is named.
// Requests come on standard input, which must be a file, and replies go to standard output.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { runInThisContext } from "node:vm";

const folder = process.argv[2];

// The bundle expects to be a browser's worker.
const worker = { location: { href: "file:///engine_bundle.js" }, onmessage: null };
class Request {
  status = 200;
  open(_method, name) {
    this.response = new Uint8Array(readFileSync(join(folder, name))).buffer;
  }
  send() {}
}
Object.assign(globalThis, { self: worker, WorkerGlobalScope: class {}, XMLHttpRequest: Request });
const bundle = readFileSync(join(folder, "engine_bundle.js"), "utf8");
runInThisContext(`(process, console) => { ${bundle}\n }`)(undefined, new console.Console(process.stderr));

setTimeout(() => {
  const port = { onmessage: null, postMessage: (reply) => process.stdout.write(reply) };
  worker.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(readFileSync(0)) });
});
