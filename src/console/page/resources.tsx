import type { JSX } from "preact";
import type { Health, Overview, ResourcePage } from "../model.ts";
import { linkTo, type Params, refine, useData } from "./data.ts";
import {
  Ago,
  Await,
  Choice,
  count,
  Empty,
  HEALTHS,
  Heading,
  HealthCells,
  linkOf,
  Search,
  Table,
  totalOf,
} from "./parts.tsx";

const PAGE = 50;

export function Resources({ params, overview }: { params: Params; overview: Overview }): JSX.Element {
  const loaded = useData<ResourcePage>("resources", params, { onChange: true, every: 30 });
  const { q, types = "", namespace = "", health = "" } = params;
  const { tally = {}, namespaces = [] } = loaded.data ?? {};
  const healths = (Object.keys(HEALTHS) as Health[]).filter((each) => tally[each] || each === health);
  const option = (value: string, title: string, total: number): [string, JSX.Element] => [
    value,
    <>
      {title} <small>{count(total)}</small>
    </>,
  ];
  return (
    <>
      <Heading title="Resources" />
      <div class="filters">
        <Search value={q} label="Search names and labels" />
        <select
          aria-label="Kind"
          value={types}
          onChange={({ currentTarget }) => refine({ types: currentTarget.value })}
        >
          <option value="">All kinds</option>
          {overview.operators.map(({ name, kinds }) => (
            <optgroup key={name} label={name}>
              {kinds.length > 1 && (
                <option value={kinds.map(({ type }) => type).join()}>All of {name}</option>
              )}
              {kinds.map(({ type, kind }) => (
                <option key={type} value={type}>
                  {kind}
                </option>
              ))}
            </optgroup>
          ))}
        </select>
        <select
          aria-label="Namespace"
          value={namespace}
          onChange={({ currentTarget }) => refine({ namespace: currentTarget.value })}
        >
          <option value="">All namespaces</option>
          {[...new Set([...namespaces, namespace])].filter(Boolean).map((each) => (
            <option key={each} value={each}>
              {each}
            </option>
          ))}
        </select>
        <Choice
          name="health"
          label="Health"
          value={health}
          options={[
            option("", "All", totalOf(tally)),
            ...healths.map((each) => option(each, HEALTHS[each], tally[each] ?? 0)),
          ]}
        />
      </div>
      <section class="card">
        <Await from={loaded}>{(page) => <Results page={page} params={params} />}</Await>
      </section>
    </>
  );
}

function Results({ page: { items, total }, params }: { page: ResourcePage; params: Params }): JSX.Element {
  const offset = Number(params.offset) || 0;
  if (items.length === 0) {
    return Object.keys(params).length > 0 ? (
      <Empty title="Nothing matches">
        <a href={linkTo("resources")}>Clear the filters</a>
      </Empty>
    ) : (
      <Empty title="There are no custom resources yet">Apply one with kubectl, and it appears here.</Empty>
    );
  }
  return (
    <>
      <Table titles={["Name", "Kind", "Namespace", "Health", "Message", " Created"]}>
        {items.map((each) => (
          <tr key={linkOf(each)}>
            <td>
              <a class="name" href={linkOf(each)} data-row>
                {each.name}
              </a>
            </td>
            <td>{each.kind}</td>
            <td>{each.namespace}</td>
            <HealthCells of={each} />
            <td class="number faint">
              <Ago time={each.created} />
            </td>
          </tr>
        ))}
      </Table>
      <footer>
        <span class="faint" role="status">
          {count(offset + 1)}–{count(offset + items.length)} of {count(total)}
        </span>
        {total > PAGE && (
          <span>
            <button
              type="button"
              disabled={offset === 0}
              onClick={() => refine({ offset: String(Math.max(offset - PAGE, 0)) })}
            >
              Previous
            </button>{" "}
            <button
              type="button"
              disabled={offset + PAGE >= total}
              onClick={() => refine({ offset: String(offset + PAGE) })}
            >
              Next
            </button>
          </span>
        )}
      </footer>
    </>
  );
}
