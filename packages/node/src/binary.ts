import { existsSync } from "node:fs";
import { join } from "node:path";
import { ServerError } from "./errors.ts";

/** The path of FRAMEAUDIT_BINARY, or else of this package's binary for this platform. */
export function findBinary(): string {
  const platform = `${process.platform}-${process.arch}`;
  const bundled = join(import.meta.dirname, "..", "binaries", platform, "frameaudit");
  const binary = process.env.FRAMEAUDIT_BINARY || (existsSync(bundled) && bundled);
  if (!binary) {
    throw new ServerError(
      `this frameaudit package has no binary for ${platform}. frameaudit runs on Linux and macOS; ` +
        "on Windows, use WSL. For another binary, build it with Cargo and set FRAMEAUDIT_BINARY",
    );
  }
  return binary;
}

export function buildSpawnError(binary: string, error: NodeJS.ErrnoException): ServerError {
  // The kernel reports a missing dynamic loader as a missing file.
  const lacksLoader = error.code === "ENOENT" && existsSync(binary);
  return new ServerError(`cannot run ${binary}: ${lacksLoader ? "it needs glibc" : error.message}`);
}
