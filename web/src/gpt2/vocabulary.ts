// Text to tokens and back, by a tokenizer.json.

import { BPE, Tokenizer } from "@huggingface/tokenizers";
import { count } from "../ui/format";
import { WrongFile } from "./checkpoint";

const END_OF_TEXT = "<|endoftext|>";
const PART_OF_A_CHARACTER = "\ufffd";

export class Vocabulary {
  readonly endOfText: number;
  readonly #tokenizer: Tokenizer;

  /** `words` is how many the model has. */
  constructor(json: string, words: number) {
    try {
      this.#tokenizer = new Tokenizer(JSON.parse(json), { clean_up_tokenization_spaces: false });
    } catch {
      throw new WrongFile("it is not a whole tokenizer");
    }
    if (!(this.#tokenizer.model instanceof BPE)) throw new WrongFile("it does not encode by pairs");
    const tokens = new Set(this.#tokenizer.get_vocab(true).values());
    if (tokens.size !== words) {
      throw new WrongFile(`it has ${count(tokens.size, "token")} and not ${count(words, "token")}`);
    }
    const endOfText = this.#tokenizer.token_to_id(END_OF_TEXT);
    if (endOfText === undefined) throw new WrongFile(`it lacks ${END_OF_TEXT}`);
    this.endOfText = endOfText;
  }

  /** An empty prompt is the start of a new text. */
  encode(prompt: string): number[] {
    return prompt ? this.#tokenizer.encode(prompt).ids : [this.endOfText];
  }

  /** Gives each token's text. A token that ends within a character waits for the rest of it. */
  decoder(): (token: number) => string {
    let waiting: number[] = [];
    let given = 0;
    return (token) => {
      waiting.push(token);
      const text = this.#tokenizer.decode(waiting);
      const isWhole = !text.endsWith(PART_OF_A_CHARACTER);
      const fresh = text.slice(given, isWhole ? undefined : -1);
      [waiting, given] = isWhole ? [[], 0] : [waiting, text.length - 1];
      return fresh;
    };
  }
}
