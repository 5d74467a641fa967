/** Inside an action: its end, a comment, a string, or a word. One that is not closed runs to the end. */
const TOKEN = /\}\}|\/\*.*?(?:\*\/|$)|"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|[.$]?\w+|./sy;

/** Whether an alert's template calls `query`, which runs PromQL that no matcher of ours would narrow. */
export function callsQuery(template: string): boolean {
  const tokens = new RegExp(TOKEN);
  for (let start = template.indexOf("{{"); start >= 0; start = template.indexOf("{{", tokens.lastIndex)) {
    tokens.lastIndex = start + 2;
    for (let token = ""; token !== "}}"; ) {
      token = tokens.exec(template)?.[0] ?? "";
      if (token === "query" || token === "") return token === "query";
    }
  }
  return false;
}
