/** A `frameaudit serve` process, and JSON-RPC on its stdio. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { clearInterval, setInterval } from "node:timers";
import { buildSpawnError, findBinary } from "./binary.ts";
import { ProtocolError, ServerError } from "./errors.ts";

export const PROTOCOL_VERSION = 1;
// The server sends four notifications a second while it works. The time is counted in ticks of one
// second, so that the time for which this process was suspended or blocked does not count.
const MAX_SILENT_TICK_COUNT = 20;
// Bound now, since a test may install fake timers later.
const timers = { setInterval, clearInterval };

interface Message {
  id?: number | null;
  result?: unknown;
  error?: { message: string; data?: { kind: string } };
}

/** Each app has its own server, which inherits the current environment and directory. */
export class Connection {
  readonly #binary = findBinary();
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #pending = new Map<number, PromiseWithResolvers<Message>>();
  readonly #watchdog: NodeJS.Timeout;
  #lastId = 0;
  #silentTickCount = 0;
  #partialLine = "";
  #stderr = "";
  #failure: ServerError | undefined;

  constructor() {
    // Ctrl-C is for the test runner. The server ends when its pipes close.
    this.#process = spawn(this.#binary, ["serve"], { detached: true });
    const { stdin, stdout, stderr } = this.#process;
    // "close" reports why the server has gone.
    stdin.on("error", () => {});
    stdout.setEncoding("utf8").on("data", (chunk: string) => this.#receiveChunk(chunk));
    stderr.setEncoding("utf8").on("data", (chunk: string) => {
      this.#stderr += chunk;
    });
    this.#process.on("error", (error) => this.#close(buildSpawnError(this.#binary, error)));
    this.#process.on("close", (code, signal) => this.#fail(`exited with status ${code ?? signal}`));
    this.#watchdog = timers.setInterval(() => this.#checkHeartbeat(), 1000).unref();
    // Only a pending request keeps this process alive, through the watchdog.
    for (const handle of [this.#process, stdin, stdout, stderr]) (handle as Socket).unref();
  }

  async call<Result>(method: string, params: object): Promise<Result> {
    if (this.#failure) throw new ServerError(this.#failure.message);
    const [id, response] = [++this.#lastId, Promise.withResolvers<Message>()];
    this.#pending.set(id, response);
    this.#watchdog.ref();
    this.#send({ id, method, params });
    // Errors are created after the `await`, so that their stack has the caller.
    const { result, error } = await response.promise;
    if (error) throw new ProtocolError(error.message, error.data?.kind ?? "failed");
    return result as Result;
  }

  /** Interrupts the requests that have no response yet. They never settle. */
  abandonRequests(): void {
    for (const id of this.#pending.keys()) this.#send({ method: "cancel", params: { id } });
    this.#pending.clear();
  }

  /** Ends the server, and with it any app. */
  close(): void {
    this.#close(new ServerError("the app has been closed"));
  }

  #send(message: object): void {
    this.#process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receiveChunk(chunk: string): void {
    this.#silentTickCount = 0;
    const lines = chunk.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      try {
        this.#receiveMessage(JSON.parse(line));
      } catch {
        this.#fail(`wrote ${JSON.stringify(line.slice(0, 80))}, which is not JSON-RPC`);
      }
    }
    if (this.#pending.size === 0) this.#watchdog.unref();
  }

  #receiveMessage(message: Message): void {
    if (message.id === null) {
      this.#fail(`refused a request: ${message.error?.message}`);
    } else if (message.id !== undefined) {
      this.#pending.get(message.id)?.resolve(message);
      this.#pending.delete(message.id);
    }
  }

  #checkHeartbeat(): void {
    if (this.#pending.size > 0 && ++this.#silentTickCount > MAX_SILENT_TICK_COUNT) {
      this.#fail(`did not respond for ${MAX_SILENT_TICK_COUNT} s, and was killed`);
    }
  }

  #fail(reason: string): void {
    this.#process.kill("SIGKILL");
    this.#close(new ServerError(`\`${this.#binary} serve\` ${reason}\n${this.#stderr}`.trim()));
  }

  #close(failure: ServerError): void {
    this.#failure ??= failure;
    timers.clearInterval(this.#watchdog);
    this.#process.stdin.end();
    for (const response of this.#pending.values()) response.reject(this.#failure);
    this.#pending.clear();
  }
}
