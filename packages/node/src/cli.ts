#!/usr/bin/env node
/** The `frameaudit` command. The binary replaces this process, and so gets its signals. */

import { accessSync, constants } from "node:fs";
import { buildSpawnError, findBinary } from "./binary.ts";
import { ServerError } from "./errors.ts";

let binary = "";
try {
  binary = findBinary();
  accessSync(binary, constants.X_OK);
  process.execve?.(binary, ["frameaudit", ...process.argv.slice(2)], process.env);
  throw new ServerError(`${process.platform} is not supported`);
} catch (error) {
  const known = error instanceof ServerError ? error : buildSpawnError(binary, error as Error);
  console.error(`frameaudit: ${known.message}`);
  process.exitCode = 2;
}
