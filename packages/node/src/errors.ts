import type { Audit, Finding } from "./types.ts";

/** The `frameaudit serve` process is missing, has exited, or does not respond. */
export class ServerError extends Error {
  override readonly name = "ServerError";
}

/** The server refused a request. */
export class ProtocolError extends Error {
  override readonly name = "ProtocolError";
  /** The reason, such as "launch-failed". */
  readonly kind: string;

  constructor(message: string, kind: string) {
    super(message);
    this.kind = kind;
  }
}

/** A step or an assertion failed. The app is still usable. */
export class StepError extends Error {
  override readonly name = "StepError";
  // Private, since runners print an error's own properties after its message.
  readonly #findings: Finding[];

  constructor(message: string, findings: Finding[]) {
    super(message);
    this.#findings = findings;
  }

  get findings(): Finding[] {
    return this.#findings;
  }
}

/** The run has an error finding. */
export class AuditError extends Error {
  override readonly name = "AuditError";
  readonly #audit: Audit;

  constructor(audit: Audit) {
    super(audit.summary);
    this.#audit = audit;
  }

  get audit(): Audit {
    return this.#audit;
  }
}
