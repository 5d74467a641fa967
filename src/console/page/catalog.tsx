import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Health, InstallationView, PackageSummary, PackageView, PlanView } from "../model.ts";
import { call, linkTo, type Params, urlOf, useData } from "./data.ts";
import {
  Await,
  Badge,
  Card,
  count,
  Diff,
  Empty,
  Heading,
  HealthCells,
  linkOf,
  Notice,
  Search,
  Table,
} from "./parts.tsx";

const LEVELS = ["Basic Install", "Seamless Upgrades", "Full Lifecycle", "Deep Insights", "Auto Pilot"];
const SEVERITIES: Record<string, Health> = { critical: "failed", high: "failed", medium: "progressing" };
const SIGNS: Record<string, string> = { create: "+", delete: "-" };

export function Catalog({ params: { q } }: { params: Params }): JSX.Element {
  const { data: installed = [] } = useData<InstallationView[]>("installations", {}, { onChange: true });
  const found = useData<{ packages: PackageSummary[]; total: number; problems: string[] }>("packages", { q });
  return (
    <>
      <Heading title="Catalog" />
      {installed.map((each) => each.plan && <Plan key={each.plan.id} installation={each} plan={each.plan} />)}
      {installed.length > 0 && (
        <Card title="Installed">
          <Table titles={["Package", "Namespace", "Version", "Health", "Message"]}>
            {installed.map((each) => (
              <tr key={linkOf(each)}>
                <td>
                  <a class="name" href={linkOf(each)}>
                    {each.package}
                  </a>
                </td>
                <td>{each.namespace}</td>
                <td>{each.version}</td>
                <HealthCells of={each} />
              </tr>
            ))}
          </Table>
        </Card>
      )}
      <div class="filters">
        <Search value={q} label="Search the catalogs" />
      </div>
      <Await from={found}>
        {({ packages, total, problems }) => (
          <>
            {problems.map((problem) => (
              <Notice key={problem}>{problem}</Notice>
            ))}
            {total === 0 && (
              <Empty title="No package matches">
                Try fewer words, or start the console with <code>--catalog</code>.
              </Empty>
            )}
            <div class="grid">
              {packages.map(({ catalog, name, title, description, version }) => (
                <a
                  key={`${catalog} ${name}`}
                  class="card package"
                  href={linkTo("package", { catalog, name })}
                  data-row
                >
                  <strong>{title}</strong>
                  <p>{description}</p>
                  <span class="faint">
                    {version} · {catalog}
                  </span>
                </a>
              ))}
            </div>
            {total > packages.length && (
              <p class="faint">
                These are {packages.length} of {count(total)}. Search to narrow them.
              </p>
            )}
          </>
        )}
      </Await>
    </>
  );
}

function Plan({ installation, plan }: { installation: InstallationView; plan: PlanView }): JSX.Element {
  const [state, setState] = useState<{ isSending?: boolean; error?: string }>({});
  const { namespace, name, isApproved } = installation;
  const approve = (): void => {
    setState({ isSending: true });
    call(urlOf("approve", { namespace, name, plan: plan.id }), {
      method: "POST",
      referrerPolicy: "strict-origin",
    }).catch((error: Error) => setState({ error: error.message }));
  };
  const action = isApproved ? (
    <Badge tone="ready">Approved</Badge>
  ) : (
    <button type="button" class="primary" disabled={state.isSending} onClick={approve}>
      Approve this plan
    </button>
  );
  return (
    <Card
      title={`Waiting: ${plan.action} ${installation.package}${plan.from ? ` from ${plan.from} to` : ""} ${plan.to}, in ${namespace}`}
      aside={action}
    >
      <div class="body">
        {state.error && <Notice tone="failed">{state.error}</Notice>}
        {plan.blockers.map(({ reason, message }) => (
          <Notice key={message} tone="failed">
            {reason}: {message}
          </Notice>
        ))}
        {plan.warnings.map((warning) => (
          <Notice key={warning}>{warning}</Notice>
        ))}
        <h3>New permissions</h3>
        {plan.newPermissions.length > 0 ? (
          <Diff lines={plan.newPermissions.map((line) => `+ ${line}`)} />
        ) : (
          <p class="faint">None.</p>
        )}
        {plan.crdChanges.length > 0 && (
          <>
            <h3>CRD changes</h3>
            <Diff
              lines={plan.crdChanges.map(({ verdict, crd, message }) => `~ ${verdict}: ${crd}: ${message}`)}
            />
          </>
        )}
        <h3>Objects</h3>
        <Diff lines={plan.objects.map((line) => `${SIGNS[line.split(" ")[0] ?? ""] ?? "~"} ${line}`)} />
      </div>
    </Card>
  );
}

export function Package({ params }: { params: Params }): JSX.Element {
  const loaded = useData<PackageView>("package", params);
  return (
    <>
      <Heading
        above={<a href={linkTo("catalog")}>Catalog</a>}
        title={
          <>
            {loaded.data?.title ?? params.name} <small>{loaded.data?.version}</small>
          </>
        }
      />
      <Await from={loaded}>{(view) => <Details view={view} />}</Await>
    </>
  );
}

function Details({ view }: { view: PackageView }): JSX.Element {
  const { catalog, name, version, description, provides, channels, capabilities, findings, problem } = view;
  const level = LEVELS.indexOf(capabilities ?? "");
  return (
    <div class="columns">
      <Card title="About">
        <div class="body">
          <p>{description}</p>
          <h3>Install</h3>
          <pre class="diff">
            setpoint install {name} --version {version}
          </pre>
          <h3>Kinds</h3>
          <p>{provides.join(", ") || "None."}</p>
          <h3>Capability level, as it claims</h3>
          {level < 0 ? (
            <p class="faint">It claims none.</p>
          ) : (
            <ol class="levels">
              {LEVELS.map((each, at) => (
                <li key={each} class={at <= level ? "reached" : ""} aria-current={at === level}>
                  {each}
                </li>
              ))}
            </ol>
          )}
          {channels.map((channel) => (
            <div key={channel.name}>
              <h3>Channel {channel.name}</h3>
              <p class="versions">
                {channel.versions.map((each) => (
                  <a
                    key={each}
                    aria-current={each === version}
                    href={linkTo("package", { catalog, name, version: each })}
                  >
                    {each}
                  </a>
                ))}
              </p>
            </div>
          ))}
        </div>
      </Card>
      <Card title="What it could do to the cluster">
        {problem && (
          <div class="body">
            <Notice>Its bundle could not be read: {problem}</Notice>
          </div>
        )}
        {findings?.length === 0 && <Empty title="The audit found nothing" />}
        <ul class="findings">
          {findings?.map(({ rule, severity, object, message, why, fix }, at) => (
            <li key={at}>
              <div>
                <Badge tone={SEVERITIES[severity] ?? "unknown"}>{severity}</Badge> <strong>{rule}</strong>{" "}
                <span class="faint">{object}</span>
              </div>
              <p>{message}</p>
              <details>
                <summary>Why it matters</summary>
                <p class="faint">
                  {why} {fix}
                </p>
              </details>
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
