import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Overview } from "../model.ts";
import { Catalog, Package } from "./catalog.tsx";
import { linkTo, useConnected, useData, usePlace } from "./data.ts";
import { Operators } from "./operators.tsx";
import { Await, Empty, Notice } from "./parts.tsx";
import { Resource } from "./resource.tsx";
import { Resources } from "./resources.tsx";
import { Usage } from "./usage.tsx";

const SECTIONS = { operators: "Operators", resources: "Resources", catalog: "Catalog", usage: "Usage" };
const PARENTS: Record<string, string> = { resource: "resources", package: "catalog" };

/** "/" searches, the digits choose a section, and the arrows move through rows. */
function onKey(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (ctrlKey || metaKey || altKey || target instanceof HTMLSelectElement) return;
  const isTyping = target instanceof HTMLInputElement;
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const [search, at] = [
    document.querySelector<HTMLElement>("input[type=search]"),
    rows.indexOf(target as HTMLElement),
  ];
  const section = Object.keys(SECTIONS)[Number(key) - 1];
  const next =
    key === "ArrowDown" && (isTyping || at >= 0)
      ? rows[at + 1]
      : key === "ArrowUp" && at >= 0
        ? (rows[at - 1] ?? search)
        : key === "/" && !isTyping
          ? search
          : undefined;
  if (next) {
    event.preventDefault();
    next.focus();
  } else if (section && !isTyping) location.hash = linkTo(section);
}

function ThemeSwitch(): JSX.Element {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "system");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={({ currentTarget }) => setTheme(currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function App(): JSX.Element {
  const { page, params } = usePlace();
  const isConnected = useConnected();
  const overview = useData<Overview>("overview", {}, { onChange: true, every: 5 });
  const section = PARENTS[page] ?? page;
  const subject = `${page} ${PARENTS[page] ? `${params.type} ${params.namespace} ${params.name}` : ""}`;
  useEffect(() => {
    document.title = [params.name, SECTIONS[section as keyof typeof SECTIONS], "Setpoint"]
      .filter(Boolean)
      .join(" · ");
    document.querySelector("main")?.focus();
  }, [subject]);
  const pages: Record<string, () => JSX.Element> = {
    operators: () => <Await from={overview}>{(data) => <Operators overview={data} />}</Await>,
    resources: () => <Await from={overview}>{(data) => <Resources params={params} overview={data} />}</Await>,
    resource: () => <Resource params={params} />,
    catalog: () => <Catalog params={params} />,
    package: () => <Package params={params} />,
    usage: () => <Usage params={params} />,
  };
  return (
    <>
      <nav aria-label="Sections">
        <a class="brand" href={linkTo("operators")}>
          <i />
          Setpoint
        </a>
        {Object.entries(SECTIONS).map(([name, title], at) => (
          <a key={name} href={linkTo(name)} aria-current={name === section ? "page" : undefined}>
            {title}
            <kbd aria-hidden="true">{at + 1}</kbd>
          </a>
        ))}
        <footer>
          <span class={`badge ${isConnected ? "ready" : "failed"}`} role="status">
            {isConnected ? "Live" : "Disconnected"}
          </span>
          <span class="faint server">{overview.data?.server.replace(/^https:\/\//, "")}</span>
          <ThemeSwitch />
        </footer>
      </nav>
      <main key={subject} tabIndex={-1}>
        {overview.data?.notes.map((note) => (
          <Notice key={note}>{note}</Notice>
        ))}
        {Object.hasOwn(pages, page) ? pages[page]?.() : <Empty title="There is no such page" />}
      </main>
    </>
  );
}

addEventListener("keydown", onKey);
render(<App />, document.body);
