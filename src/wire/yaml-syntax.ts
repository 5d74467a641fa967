import { Composer, CST, type Document, Lexer, Parser, type YAMLError } from "yaml";
import { oneLine } from "./text.ts";
import { MAX_DEPTH, MAX_MARKS, type Refuse, TOO_DEEP } from "./yaml-limits.ts";

const OPTIONS = { schema: "failsafe", resolveKnownTags: false, uniqueKeys: false, merge: false } as const;

const ADVICE: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: "a tab is used to indent: use spaces",
  BLOCK_AS_IMPLICIT_KEY:
    'a mapping starts inside a value: check the indentation, or quote a value that holds ": "',
  MULTILINE_IMPLICIT_KEY:
    'a key runs over several lines: check the indentation, and that ": " follows each key',
};

/** The syntax trees of the documents in this text. */
export function parseSyntax(text: string, refuse: Refuse): Document.Parsed[] {
  checkLength(text, refuse);
  const documents = [...new Composer(OPTIONS).compose(tokens(text, refuse))];
  for (const { errors } of documents) {
    const error = errors.find((found) => !kubectlAllows(found));
    if (!error) continue;
    const problem = oneLine(error.message, 120).replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase());
    refuse(error.pos[0], ADVICE[error.code] ?? `${problem}: correct the YAML`);
  }
  return documents;
}

function kubectlAllows({ message }: YAMLError): boolean {
  return message.startsWith("Comments must be separated");
}

/** Counts what parts one token from the next, which is far quicker than parsing. */
function checkLength(text: string, refuse: Refuse): void {
  const mark = /[ \t]+|[\n,:[\]{}"']/g;
  for (let count = 1; mark.test(text); count++) {
    if (count <= MAX_MARKS) continue;
    refuse(0, `the document has more than ${MAX_MARKS} words and marks: split it, or give it as JSON`);
  }
}

function* tokens(text: string, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser();
  let previous = "";
  for (const written of new LenientLexer().lex(text)) {
    // kubectl takes \' in double quotes, which YAML does not define.
    const isQuoted = written.startsWith('"') && previous !== CST.SCALAR;
    const lexeme = isQuoted ? written.replace(/\\./gs, (pair) => (pair === "\\'" ? "'" : pair)) : written;
    previous = written;
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_DEPTH + 2) refuse(parser.offset, TOO_DEEP);
    for (const token of parser.next(lexeme)) {
      yield token;
      // Every later token would be one more error.
      if (token.type === "error") refuse(token.offset, "this does not belong here: check the indentation");
    }
    parser.offset += written.length - lexeme.length;
  }
  yield* parser.end();
}

/** The parts of the library's lexer that decide how far a line must be indented. */
interface LexerState {
  indentNext: number;
  parseQuotedScalar?(): Generator<string, string | null>;
  parseFlowCollection?(): Generator<string, string | null>;
}

/**
 * kubectl lets quoted text and [ ] or { } go on at any indentation, and real manifests rely on it.
 * The library has no option for that, so its minimum is lifted while it reads those.
 */
class LenientLexer extends Lexer {
  constructor() {
    super();
    const state = this as unknown as LexerState;
    for (const step of ["parseQuotedScalar", "parseFlowCollection"] as const) {
      // These are private, so a later version may lack them. It then reads strictly.
      const strict = state[step]?.bind(state);
      if (!strict) continue;
      state[step] = function* (): Generator<string, string | null> {
        const { indentNext } = state;
        state.indentNext = 0;
        const next = yield* strict();
        state.indentNext = indentNext;
        return next;
      };
    }
  }
}
