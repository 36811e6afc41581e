// The model's two files, from the visitor's disk or from Hugging Face.

export const WEIGHTS = "model.safetensors";
export const TOKENIZER = "tokenizer.json";
const HUB = "https://huggingface.co/openai-community/gpt2/resolve/main/";

export interface Source {
  name: string;
  open(signal: AbortSignal): Promise<ReadableStream<Uint8Array<ArrayBuffer>>>;
  /** What to tell the visitor if the bytes break off, or are not the right ones. */
  remedy: string;
}

export interface Sources {
  weights: Source;
  tokenizer: Source;
}

export function fromFile(file: File, remedy: string): Source {
  return { name: file.name, open: async () => file.stream(), remedy };
}

function fromHub(name: string): Source {
  const remedy = "Download it again, or pick the files from your disk.";
  const open = async (signal: AbortSignal) => {
    // The page keeps the file itself, so the browser's cache need not.
    const options = { signal, cache: "no-store", referrerPolicy: "no-referrer" } as const;
    const response = await fetch(HUB + name, options).catch(() => {
      throw new Error(`huggingface.co could not be reached for ${name}. ${remedy}`);
    });
    if (response.ok && response.body) return response.body;
    throw new Error(`huggingface.co answered ${response.status} for ${name}. ${remedy}`);
  };
  return { name, open, remedy };
}

export const PUBLISHED: Sources = { weights: fromHub(WEIGHTS), tokenizer: fromHub(TOKENIZER) };

/** By its usual name, or else by its ending, so that a whole folder's files may be picked. */
export function among(files: File[]): Partial<Sources> {
  const find = (usual: string) => {
    const ending = usual.slice(usual.indexOf("."));
    const file =
      files.find(({ name }) => name === usual) ?? files.find(({ name }) => name.endsWith(ending));
    return file && fromFile(file, `Pick ${usual} of openai-community/gpt2.`);
  };
  return { weights: find(WEIGHTS), tokenizer: find(TOKENIZER) };
}
