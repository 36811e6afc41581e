// The inputs of every function in a text, and how they follow their parameters through edits.
// Plain data, never mutated. Drafts store it: see docs/playground.md.

import type { Compiled, Entry, Input, Parameter, Triple } from "../../protocol";

/** Its bytes are in `drafts/uploads.ts`. */
export interface Upload {
  file: string;
  id: string;
  size: number;
  /** The rows and columns of a picture, which is kept as its file and fitted when it is used. */
  picture?: [number, number];
  /** That of a `.npy` file, or one that was typed for a picture. */
  shape?: number[];
}

/** Stands for a source, to undo what the text declares. */
export const UNBOUND = "none";

export type Choice = Exclude<Input, { npy: number }> | Upload;

export interface Field extends Pick<Parameter, "name" | "kind" | "type" | "default"> {
  choice?: Choice;
  /** The user's source, in place of the one that the text declares. */
  bind?: string;
  declaredBind?: string;
}

export interface Form {
  /** One of `homes`, unless its part has been removed. */
  home: number;
  entry: string;
  /** By position. */
  fields: Field[];
  /** Of parameters that have been removed, in case they come back. */
  spare: Field[];
  grid?: Triple;
  block?: Triple;
}

export interface Forms {
  /** As the last compile gave them. */
  homes: number[];
  /** Also of functions that have been removed, or that are in a part that is not on show. */
  forms: Form[];
}

export const isUpload = (choice: Choice | null | undefined): choice is Upload =>
  !!choice && "file" in choice;

export const choicesIn = ({ fields, spare }: Form): Choice[] =>
  [...fields, ...spare].flatMap(({ choice }) => choice ?? []);

export const isFilledIn = (form: Form): boolean =>
  Boolean(form.grid ?? form.block ?? choicesIn(form)[0] ?? form.fields.find(({ bind }) => bind));

export const uploadsIn = (forms: Form[] = []): Upload[] =>
  forms.flatMap(choicesIn).filter(isUpload);

export const formOf = ({ homes, forms }: Forms, entry: Entry | null): Form | undefined =>
  forms.find((form) => form.entry === entry?.name && form.home === homes[entry.home]);

/** Gives each new thing the first free old one that passes a test, the surest test first. */
function pair<New, Old>(
  news: New[],
  olds: Old[],
  ...tests: ((now: New, before: Old) => boolean)[]
): Map<New, Old> {
  const pairs = new Map<New, Old>();
  const free = [...olds];
  for (const test of tests) {
    for (const now of news) {
      const at = pairs.has(now) ? -1 : free.findIndex((before) => test(now, before));
      if (at >= 0) pairs.set(now, free.splice(at, 1)[0]);
    }
  }
  return pairs;
}

function followFields(parameters: Parameter[], form?: Form): Pick<Form, "fields" | "spare"> {
  const { fields = [], spare = [] } = form ?? {};
  const all = [...fields, ...spare];
  const pairs = pair(
    parameters,
    all,
    (now, before) => now.name === before.name && now.kind === before.kind,
    (now, before) => now.type === before.type && fields.includes(before),
    (now, before) => now.kind === "array" && isUpload(before.choice) && fields.includes(before),
  );
  const taken = new Set(pairs.values());
  return {
    fields: parameters.map((parameter) => {
      const before = pairs.get(parameter);
      // To edit a declared default is to ask for it, but nothing stands in for a user's own data.
      const stays = before?.default === parameter.default || isUpload(before?.choice);
      const { name, kind, type } = parameter;
      const choice = stays ? before?.choice : undefined;
      const declaredBind = parameter.bind ?? undefined;
      const bind = before?.declaredBind === declaredBind ? before?.bind : undefined;
      return { name, kind, type, default: parameter.default, choice, bind, declaredBind };
    }),
    spare: all.filter((field) => (field.choice ?? field.bind) && !taken.has(field)),
  };
}

/** The forms for what has just been compiled, and the present name of the function `chosen`. */
export function follow(old: Forms, { homes, entries }: Compiled, chosen?: string) {
  const known = new Set([...old.homes, ...old.forms.map(({ home }) => home)]);
  const edited = homes.filter((home) => !known.has(home));
  const moves = pair(
    old.homes.filter((home) => !homes.includes(home)),
    edited,
    () => true,
  );
  const forms = old.forms.map((form) => ({ ...form, home: moves.get(form.home) ?? form.home }));

  const read = new Set(entries.map(({ home }) => homes[home]));
  const isElsewhere = ({ home }: Form) => homes.includes(home) && !read.has(home);
  const isAtHome = (entry: Entry, form: Form) => form.home === homes[entry.home];
  const shares = (entry: Entry, form: Form, what: "name" | "type") =>
    String(entry.parameters.map((each) => each[what])) ===
    String(form.fields.map((each) => each[what]));
  const pairs = pair(
    entries,
    forms.filter((form) => !isElsewhere(form)),
    (entry, form) => entry.name === form.entry && isAtHome(entry, form),
    (entry, form) => entry.name === form.entry && edited.includes(homes[entry.home]),
    (entry, form) => isAtHome(entry, form) && shares(entry, form, "name"),
    (entry, form) => isAtHome(entry, form) && shares(entry, form, "type"),
    isAtHome,
  );

  const taken = new Set(pairs.values());
  const present = entries.map((entry): Form => {
    const before = pairs.get(entry);
    const fields = followFields(entry.parameters, before);
    return { ...before, home: homes[entry.home], entry: entry.name, ...fields };
  });
  const absent = forms.filter(
    (form) => !taken.has(form) && (isElsewhere(form) || isFilledIn(form)),
  );
  const heir = entries.find((entry) => chosen !== undefined && pairs.get(entry)?.entry === chosen);
  return { homes, forms: [...present, ...absent], entry: heir?.name ?? chosen };
}
