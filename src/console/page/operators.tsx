import type { JSX } from "preact";
import type { Health, OperatorView, Overview, Tally } from "../model.ts";
import { linkTo } from "./data.ts";
import { Badge, Card, count, Empty, HEALTHS, Heading, totalOf } from "./parts.tsx";

export function Operators({ overview: { operators } }: { overview: Overview }): JSX.Element {
  const tallies = operators.flatMap(({ kinds }) => kinds.map(({ tally }) => tally));
  const sum = (health: Health): number => tallies.reduce((total, tally) => total + (tally[health] ?? 0), 0);
  const tiles = [
    ["", "Resources", tallies.reduce((total, tally) => total + totalOf(tally), 0)],
    ...(["ready", "progressing", "failed"] as const).map((each) => [each, HEALTHS[each], sum(each)] as const),
  ] as const;
  const weight = ({ kinds }: OperatorView): number =>
    Math.sign(kinds.reduce((total, { tally }) => total + totalOf(tally), 0));
  return (
    <>
      <Heading title="Operators" />
      {operators.length === 0 ? (
        <Empty title="This cluster has no operators yet">
          Find one in <a href={linkTo("catalog")}>the catalog</a>, or run your own with{" "}
          <code>setpoint dev</code>.
        </Empty>
      ) : (
        <div class="tiles">
          {tiles.map(([health, title, value]) => (
            <a key={title} class={`tile ${value > 0 ? health : ""}`} href={linkTo("resources", { health })}>
              <span>{title}</span>
              <strong>{count(value)}</strong>
            </a>
          ))}
        </div>
      )}
      <div class="grid">
        {operators
          .toSorted((a, b) => weight(b) - weight(a))
          .map((each) => (
            <Operator key={each.name} operator={each} />
          ))}
      </div>
    </>
  );
}

function Operator({ operator: { name, deployment, kinds } }: { operator: OperatorView }): JSX.Element {
  const tone = !deployment?.ready
    ? "failed"
    : deployment.ready < deployment.replicas
      ? "progressing"
      : "ready";
  const state = deployment ? (
    <Badge tone={tone}>
      {deployment.ready} of {deployment.replicas} running
    </Badge>
  ) : (
    <span class="faint">No Deployment found</span>
  );
  return (
    <Card
      title={<a href={linkTo("resources", { types: kinds.map(({ type }) => type).join() })}>{name}</a>}
      aside={state}
    >
      <ul class="kinds">
        {kinds.map(({ type, kind, tally, problem }) => (
          <li key={type}>
            <a href={linkTo("resources", { types: type })} title={type}>
              {kind}
            </a>
            {problem ? (
              <span class="faint problem">{problem}</span>
            ) : (
              <>
                <Bar tally={tally} />
                <span class={`number ${totalOf(tally) ? "" : "faint"}`}>{count(totalOf(tally))}</span>
              </>
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Bar({ tally }: { tally: Tally }): JSX.Element {
  const parts = (Object.keys(HEALTHS) as Health[]).filter((health) => tally[health]);
  const told = parts.map((health) => `${tally[health]} ${HEALTHS[health].toLowerCase()}`).join(", ");
  return (
    <span class="bar" role="img" aria-label={told || "none"} title={told}>
      {parts.map((health) => (
        <i key={health} class={health} style={{ flexGrow: tally[health] }} />
      ))}
    </span>
  );
}
