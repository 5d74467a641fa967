import type { JSX } from "preact";
import type { Branch, Health, ResourceView, TimelineEntry } from "../model.ts";
import { linkTo, type Params, useData } from "./data.ts";
import { Ago, Await, Badge, Card, Choice, Diff, Empty, Heading, linkOf, Notice, Table } from "./parts.tsx";

const TABS = [
  ["", "Overview"],
  ["why", "Why"],
  ["yaml", "YAML"],
] as const;
const RESULTS: Record<TimelineEntry["result"], Health> = {
  ready: "ready",
  finalized: "ready",
  waiting: "progressing",
  failed: "failed",
  stalled: "failed",
  paused: "paused",
  superseded: "unknown",
};

export function Resource({ params: { type, namespace, name, tab = "" } }: { params: Params }): JSX.Element {
  const target = { type, namespace, name };
  const loaded = useData<ResourceView>("resource", target, { every: 2 });
  const { summary } = loaded.data ?? {};
  const above = (
    <>
      <a href={linkTo("resources", { types: type })}>{summary?.kind ?? type}</a>
      {namespace && (
        <>
          {" "}
          in <a href={linkTo("resources", { namespace })}>{namespace}</a>
        </>
      )}
    </>
  );
  return (
    <>
      <Heading
        above={above}
        title={
          <>
            {name} {summary && <Badge tone={summary.health} />}
          </>
        }
      >
        <Choice name="tab" label="View" value={tab} options={TABS} />
      </Heading>
      {summary?.message && <Notice tone={summary.health}>{summary.message}</Notice>}
      {tab === "why" ? (
        <Timeline target={target} />
      ) : (
        <Await from={loaded}>
          {(view) => (tab === "yaml" ? <pre class="card yaml">{view.yaml}</pre> : <Parts view={view} />)}
        </Await>
      )}
    </>
  );
}

function Parts({ view: { conditions, children, hidden, events } }: { view: ResourceView }): JSX.Element {
  const toneOf = ({ type, status }: ResourceView["conditions"][number]): Health => {
    const isBad = /^(Stalled|Degraded|Failed|Failure)$/.test(type ?? "");
    if (/^(Reconciling|Progressing|Paused)$/.test(type ?? "") || isBad)
      return status !== "True" ? "unknown" : isBad ? "failed" : "progressing";
    return status === "True" ? "ready" : status === "False" ? "progressing" : "unknown";
  };
  return (
    <div class="columns">
      <Card title="Children">
        {children.length > 0 ? <Tree branches={children} /> : <Empty title="It has no children" />}
        {hidden.length > 0 && <footer class="faint">Could not be listed: {hidden.join(", ")}.</footer>}
      </Card>
      <div class="stack">
        <Card title="Conditions">
          {conditions.length === 0 ? (
            <Empty title="It reports no conditions" />
          ) : (
            <Table titles={["Type", "Status", "Reason", " Changed"]}>
              {conditions.map((each) => (
                <tr key={each.type}>
                  <td class="name">{each.type}</td>
                  <td>
                    <Badge tone={toneOf(each)}>{each.status}</Badge>
                  </td>
                  <td class="wide">
                    {each.reason}
                    {each.message && <p class="faint">{each.message}</p>}
                  </td>
                  <td class="number faint">
                    <Ago time={each.lastTransitionTime} />
                  </td>
                </tr>
              ))}
            </Table>
          )}
        </Card>
        <Card title="Events">
          {events.length === 0 ? (
            <Empty title="No recent Events">Kubernetes keeps them for an hour.</Empty>
          ) : (
            <ul class="events" tabIndex={0} aria-label="Events">
              {events.map(({ time, type, reason, about, message, count }, at) => (
                <li key={at} class={type === "Warning" ? "progressing" : "unknown"}>
                  <div>
                    <strong>{reason}</strong>{" "}
                    <span class="faint">
                      {about}
                      {count > 1 && ` × ${count}`}
                    </span>
                    <span class="faint when">
                      <Ago time={time} />
                    </span>
                  </div>
                  {message}
                </li>
              ))}
            </ul>
          )}
        </Card>
      </div>
    </div>
  );
}

function Tree({ branches }: { branches: readonly Branch[] }): JSX.Element {
  const rank = ({ health, children }: Branch): number =>
    Number(health === "unknown" && children.length === 0);
  return (
    <ul class="tree">
      {branches
        .toSorted((a, b) => rank(a) - rank(b))
        .map(({ type, kind, namespace, name, health, message, children }) => (
          <li key={`${kind} ${namespace} ${name}`}>
            <div title={message}>
              <span class="faint">{kind}</span>
              {type ? (
                <a class="name" href={linkOf({ type, namespace, name })}>
                  {name}
                </a>
              ) : (
                <span class="name">{name}</span>
              )}
              {health !== "unknown" && <Badge tone={health} />}
            </div>
            {children.length > 0 && <Tree branches={children} />}
          </li>
        ))}
    </ul>
  );
}

function Timeline({ target }: { target: Params }): JSX.Element {
  const loaded = useData<TimelineEntry[]>("timeline", target, { every: 3 });
  const entryOf = ({
    startedAt,
    result,
    outcome,
    milliseconds,
    causes,
    acts,
  }: TimelineEntry): JSX.Element => (
    <li key={startedAt} class={RESULTS[result]}>
      <div>
        <strong>{outcome}</strong>
        <span class="faint when">
          {new Date(startedAt).toLocaleTimeString()} · {Math.round(milliseconds)} ms
        </span>
      </div>
      <p class="faint">
        Because: {causes.join("; ")}
        {acts.length === 0 && ". Nothing was written."}
      </p>
      {acts.map(({ title, diff }, at) =>
        diff.length === 0 ? (
          <p key={at}>{title}</p>
        ) : (
          <details key={at} open={!/^(created|status)/.test(title)}>
            <summary>{title}</summary>
            <Diff lines={diff} />
          </details>
        ),
      )}
    </li>
  );
  return (
    <Card title="Last reconciles, the newest first">
      <Await from={loaded}>
        {(entries) =>
          entries.length > 0 ? (
            <ol class="events timeline">{entries.map(entryOf)}</ol>
          ) : (
            <Empty title="No operator has a record of it">
              Only operators built on Setpoint keep one, in memory. Reading it takes the right to port-forward
              to their Pods.
            </Empty>
          )
        }
      </Await>
    </Card>
  );
}
