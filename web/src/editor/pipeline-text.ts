// Finds the passes in a pipeline as it is typed. The compiler has the last word on its syntax.

export interface Step {
  name: string;
  /** Of the name and its options. */
  from: number;
  to: number;
}

const STEP = /([^\s,{}]+)\s*?(?:\{(?:"[^"]*"|[^}])*\}?)?/g;

export function stepsOf(pipeline: string): Step[] {
  return [...pipeline.matchAll(STEP)].map(({ 0: all, 1: name, index }) => ({
    name,
    from: index,
    to: index + all.length,
  }));
}

export const stepAt = (pipeline: string, offset: number): Step | undefined =>
  stepsOf(pipeline).find(({ from, to }) => from <= offset && offset <= to);
