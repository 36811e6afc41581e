// Marks an answer that is a pass: its Python runs in the sandbox, and the compiler judges the IR.

import type { Applied } from "../sandbox/applied";
import type { Sandbox } from "../sandbox/sandbox";
import type { Attempt, PassMarks, PassTask } from "./protocol";
import { client } from "./state";

/** Runs the student's Python, so only a button that says so may lead here. */
export async function tryPass(sandbox: Sandbox, python: string, { pipeline, trials }: PassTask) {
  const made: Applied[] = [];
  for (const { source } of trials) {
    made.push(await sandbox.run({ source, passes: pipeline, python }));
    if (made.at(-1)!.problem) break;
  }
  return made;
}

function attemptOf({ staged, problem }: Applied): Attempt {
  return staged
    ? { text: staged.text }
    : { text: null, problem: problem!.message, line: problem!.pythonLine };
}

export const markAttempts = (python: string, { trials }: PassTask, made: Applied[]) =>
  client.mark({ python, trials, attempts: made.map(attemptOf) }) as Promise<PassMarks>;
