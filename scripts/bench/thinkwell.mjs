// @ts-check
// Puts thinkwell's conductor, which is a library, on stdio: node thinkwell.mjs COMMAND [ARG...]
import { createInterface } from "node:readline";
import { Conductor, fromCommands } from "@thinkwell/conductor";

/** @returns {AsyncGenerator<import("@thinkwell/conductor").JsonRpcMessage>} */
async function* messages() {
  for await (const line of createInterface({ input: process.stdin })) yield JSON.parse(line);
}

const [command, ...args] = process.argv.slice(2);
await new Conductor({ instantiator: fromCommands([{ command, args }]) }).connect({
  connect: async () => ({
    messages: messages(),
    send: (message) => void process.stdout.write(`${JSON.stringify(message)}\n`),
    close: async () => {},
  }),
});
