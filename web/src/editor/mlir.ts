// MLIR for CodeMirror: tokens, folding and indentation. It needs no parse, so it works on broken text.

import {
  foldService,
  LanguageSupport,
  matchBrackets,
  StreamLanguage,
  type StringStream,
} from "@codemirror/language";
import type { EditorState } from "@codemirror/state";
import { tags } from "@lezer/highlight";

interface State {
  /** Open braces, for indentation. */
  braces: number;
  /** Open angle brackets: within them `x` parts the sizes of a shape. */
  angles: number;
}

const SCALAR_TYPE = /^(?:[su]?i\d+|b?f\d+\w*|tf32|index|none)\b/;
const SHAPED_TYPE = /^(?:memref|tensor|vector|complex|tuple|array)(?=<)/;
const NUMBER = /^-?(?:0x[\dA-Fa-f]+\b|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)/;
const SHAPE_CROSS = /^x(?=[\d?[]|[su]?i\d|b?f\d|index|vector|complex|!)/;
/** The dimensions and symbols of an affine map or set. */
const AFFINE_NAME = /^[ds]\d+$/;
const BARE_OPERATIONS = new Set(["module", "return", "call"]);
const ATOMS = new Set(["true", "false", "unit"]);
const KEYWORDS = new Set(
  `across affine_map affine_set applies args async at attributes blocks by callsite case ceildiv
   clusters cond constant default dense dense_resource dimension do dynamic_shared_memory_size else
   floordiv from fused high in init inits ins into iter_args kernel loc low max min mod nofold offset
   output_shape outs private public reduce reducer restrict shared_outs step strided symbol threads
   to uniform uninitialized unknown workgroup writable`.split(/\s+/),
);

function word(stream: StringStream): string | null {
  if (stream.match(SHAPED_TYPE) || stream.match(SCALAR_TYPE)) return "typeName";
  stream.match(/^[\w$.]+/);
  const text = stream.current();
  if (stream.match(/^\s*=(?!=)/, false)) return "propertyName";
  if (text.includes(".") || BARE_OPERATIONS.has(text)) return "operation";
  if (AFFINE_NAME.test(text)) return "labelName";
  if (ATOMS.has(text)) return "number";
  return KEYWORDS.has(text) ? "keyword" : null;
}

function token(stream: StringStream, state: State): string | null {
  if (stream.sol()) state.angles = 0;
  if (stream.eatSpace()) return null;
  if (stream.match(/^\/\/.*/)) return "comment";
  if (stream.match(/^"\w+\.[\w.]+"(?=\s*\()/)) return "operation";
  if (stream.match(/^"(?:[^"\\]|\\.)*"?/)) return "string";
  if (stream.match(/^%[\w$.-]*(?:#\d+)?/)) return "variableName";
  if (stream.match(/^@(?:[\w$.]+|"[^"]*")?/)) return "symbol";
  if (stream.match(/^\^[\w$.-]*/)) return "labelName";
  if (stream.match(/^![\w$.]*/)) return "typeName";
  if (stream.match(/^#[\w$.]*/)) return "propertyName";
  // The `>` of an arrow, or of an affine set's `>=`, closes no angle bracket.
  if (stream.match(/^(?:->|>=|<=)/)) return "punctuation";
  if (stream.match(NUMBER)) return "number";
  if (state.angles > 0 && stream.match(SHAPE_CROSS)) return "punctuation";
  if (stream.match(/^[A-Za-z_]/, false)) return word(stream);

  const character = stream.next();
  if (character === "{") state.braces++;
  if (character === "}") state.braces = Math.max(0, state.braces - 1);
  if (character === "<") state.angles++;
  if (character === ">") state.angles = Math.max(0, state.angles - 1);
  return "punctuation";
}

export const mlirLanguage = StreamLanguage.define<State>({
  name: "mlir",
  startState: () => ({ braces: 0, angles: 0 }),
  token,
  indent: (state, after, context) =>
    Math.max(0, state.braces - (/^[}^]/.test(after) ? 1 : 0)) * context.unit,
  tokenTable: { operation: tags.function(tags.keyword), symbol: tags.function(tags.variableName) },
  languageData: {
    commentTokens: { line: "//" },
    indentOnInput: /^\s*[}^]$/,
    closeBrackets: { brackets: ["(", "[", "{", '"'] },
    wordChars: "%",
  },
});

const LONGEST_REGION = 1_000_000;

/** The region that the line's last `{` opens, if it goes on past the line. */
function regionAfter(state: EditorState, lineStart: number, lineEnd: number) {
  const code = state.sliceDoc(lineStart, lineEnd).replace(/\/\/.*/, "");
  const brace = code.lastIndexOf("{");
  if (brace < 0) return null;
  const close = matchBrackets(state, lineStart + brace, 1, {
    maxScanDistance: LONGEST_REGION,
  })?.end;
  return close && close.from > lineEnd ? { from: lineStart + brace + 1, to: close.from } : null;
}

export const mlir = new LanguageSupport(mlirLanguage, foldService.of(regionAfter));
