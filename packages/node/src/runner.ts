/** The test that is running, under Vitest or node:test. */

import { getTestContext, type TestContext as NodeContext } from "node:test";
import type { TestContext as VitestContext } from "vitest";

export interface Test {
  file: string;
  /** With the names of its suites. */
  name: string;
  /** Whether the runner was asked to update snapshots. */
  update: boolean;
  /** `hook` gets the test's error, if it has failed. An error of `hook` fails the test. */
  onFinished(hook: (error: { message?: string } | undefined) => Promise<void>): void;
  /** Adds `text` to the report of the test, which has failed. */
  annotateFailure(text: string): void;
}

/** Undefined outside a test, and in a concurrent Vitest test that passed no `context`. */
export async function findTest(context: object | null | undefined): Promise<Test | undefined> {
  if (context === null) return undefined;
  // A child process of a Vitest test inherits the VITEST variable, but not this global.
  if (!("__vitest_worker__" in globalThis)) return findNodeTest(context as NodeContext | undefined);
  const { TestRunner } = await import("vitest");
  const current = TestRunner.getCurrentTest();
  const found = context ?? (current?.concurrent ? undefined : current?.context);
  return found && adaptVitestTest(found as VitestContext);
}

function adaptVitestTest({ task, expect, onTestFinished }: VitestContext): Test {
  return {
    file: task.file.filepath,
    name: task.fullTestName,
    update: expect.getState().snapshotState.snapshotUpdateState === "all",
    onFinished: (hook) =>
      onTestFinished(() =>
        hook(task.result?.state === "fail" ? task.result.errors?.at(-1) : undefined),
      ),
    annotateFailure(text) {
      const error = task.result?.errors?.at(-1);
      if (error) error.message += `\n\n${text}`;
    },
  };
}

function findNodeTest(given: NodeContext | undefined): Test | undefined {
  const context = given ?? (getTestContext() as NodeContext | undefined);
  // The context of a `describe` body has no hooks.
  if (typeof context?.after !== "function") return undefined;
  const flags = [...process.execArgv, ...(process.env.NODE_OPTIONS?.split(" ") ?? [])];
  return {
    file: context.filePath ?? process.argv[1] ?? "",
    name: context.fullName,
    update: flags.includes("--test-update-snapshots"),
    onFinished: (hook) => context.after(() => hook(context.error ?? undefined)),
    annotateFailure(text) {
      const error: unknown = context.error?.cause;
      // Reporters print the stack of the error that the test threw. A timeout has none.
      if (error instanceof Error) error.stack += `\n\n${text}`;
      else context.diagnostic(text);
    },
  };
}
