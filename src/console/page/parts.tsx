// What the pages have in common. Text is only ever given as children, so none is read as markup.
import type { ComponentChildren, JSX } from "preact";
import type { Health, Summary, Tally } from "../model.ts";
import { type Loaded, linkTo, refine } from "./data.ts";

export const HEALTHS: Record<Health, string> = {
  failed: "Failed",
  progressing: "Not ready",
  terminating: "Deleting",
  paused: "Paused",
  ready: "Ready",
  unknown: "No status",
};

interface Children {
  readonly children?: ComponentChildren;
}

export function count(value: number): string {
  return value.toLocaleString("en");
}

export function totalOf(tally: Tally): number {
  return Object.values(tally).reduce((sum, each) => sum + each, 0);
}

export function linkOf({ type, namespace, name }: Pick<Summary, "type" | "namespace" | "name">): string {
  return linkTo("resource", { type, namespace, name });
}

export function Badge({ tone, children }: Children & { tone: Health }): JSX.Element {
  return <span class={`badge ${tone}`}>{children ?? HEALTHS[tone]}</span>;
}

export function Ago({ time }: { time: string | undefined }): JSX.Element {
  const seconds = Math.max((Date.now() - Date.parse(time ?? "")) / 1000, 0);
  const [size, unit] = (
    [
      [86_400, "d"],
      [3600, "h"],
      [60, "m"],
    ] as const
  ).find(([each]) => seconds >= each) ?? [1, "s"];
  return (
    <time dateTime={time} title={time}>
      {Number.isNaN(seconds) ? "" : `${Math.floor(seconds / size)}${unit} ago`}
    </time>
  );
}

export function Heading({
  title,
  above,
  children,
}: Children & { title: ComponentChildren; above?: ComponentChildren }): JSX.Element {
  return (
    <header class="heading">
      <div>
        {above && <p class="above">{above}</p>}
        <h1>{title}</h1>
      </div>
      {children}
    </header>
  );
}

export function Card({
  title,
  aside,
  children,
}: Children & { title: ComponentChildren; aside?: ComponentChildren }): JSX.Element {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Children & { title: string }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Notice({ tone = "progressing", children }: Children & { tone?: Health }): JSX.Element {
  return (
    <p class={`notice ${tone}`} role={tone === "failed" ? "alert" : "status"}>
      {children}
    </p>
  );
}

export function Await<T>({
  from: { data, error },
  children,
}: {
  from: Loaded<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  if (error !== undefined) return <Notice tone="failed">{error}</Notice>;
  return data === undefined ? (
    <p class="empty" role="status">
      Loading…
    </p>
  ) : (
    <>{children(data)}</>
  );
}

export function Search({ value = "", label }: { value: string | undefined; label: string }): JSX.Element {
  return (
    <div class="search">
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={({ currentTarget }) => refine({ q: currentTarget.value })}
      />
      <kbd aria-hidden="true">/</kbd>
    </div>
  );
}

export function Choice({
  name,
  label,
  value,
  options,
}: {
  name: string;
  label: string;
  value: string;
  options: readonly (readonly [string, ComponentChildren])[];
}): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map(([each, title]) => (
        <button
          key={each}
          type="button"
          aria-pressed={each === value}
          onClick={() => refine({ [name]: each })}
        >
          {title}
        </button>
      ))}
    </div>
  );
}

/** A title that begins with a space is of a column of numbers. */
export function Table({ titles, children }: Children & { titles: readonly string[] }): JSX.Element {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {titles.map((title) => (
              <th key={title} scope="col" class={title.startsWith(" ") ? "number" : undefined}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Lines that begin with +, - or ~. */
export function Diff({ lines }: { lines: readonly string[] }): JSX.Element {
  const tones: Record<string, string> = { "+": "added", "-": "removed", "~": "changed" };
  return (
    <pre class="diff">
      {lines.map((line, at) => (
        <span key={at} class={tones[line.trimStart().charAt(0)]}>
          {line}
        </span>
      ))}
    </pre>
  );
}

/** A row's Health and Message columns. */
export function HealthCells({
  of: { health, message },
}: {
  of: { health: Health; message: string };
}): JSX.Element {
  return (
    <>
      <td>
        <Badge tone={health} />
      </td>
      <td class="message" title={message}>
        {message}
      </td>
    </>
  );
}
