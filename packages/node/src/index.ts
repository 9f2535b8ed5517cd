/** Runs a terminal app from a test, and fails the test if the app draws wrongly. */

export { App, launch } from "./app.ts";
export { AppAssertions, expect, LocatorAssertions } from "./assertions.ts";
export { AuditError, ProtocolError, ServerError, StepError } from "./errors.ts";
export { Locator } from "./locator.ts";
export type * from "./types.ts";
