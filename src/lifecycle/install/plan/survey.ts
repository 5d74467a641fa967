import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { rollbackWarnings } from "../../../packaging/compatibility/compare.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import { isAddOn } from "../../../packaging/olm/kinds.ts";
import { identityOf } from "../../../packaging/olm/render.ts";
import type { Intent } from "../../../runtime/children/intent.ts";
import type { AnyCrd } from "../../../schema/openapi.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { isCrd, marked, ownerOf, refOf } from "../apply/marks.ts";
import { findObject, type Live, needsReplacing, send } from "../apply/objects.ts";
import { apiMissing, serves } from "./checks.ts";
import { type CrdChange, findingId, findingsOf, findingText, isFatal } from "./crds.ts";
import { type Claimant, claimOf } from "./ownership.ts";
import type { Blocker } from "./plan.ts";

/** Holds each object of a bundle against the cluster, and changes nothing. */
export class Survey {
  readonly blockers: Blocker[] = [];
  readonly warnings: string[] = [];
  readonly crdChanges: CrdChange[] = [];
  readonly shared: string[] = [];
  readonly existing: string[] = [];
  readonly adopted: Record<string, string> = {};
  readonly #client: Client;
  readonly #claimant: Claimant;
  readonly #bundle: Bundle;
  readonly #accepted: readonly string[];

  constructor(client: Client, claimant: Claimant, bundle: Bundle, accepted: readonly string[]) {
    this.#client = client;
    this.#claimant = claimant;
    this.#bundle = bundle;
    this.#accepted = accepted;
  }

  async examine(object: UnknownObject, unchanged: boolean): Promise<void> {
    const id = identityOf(object);
    const intent = marked(this.#claimant.record, object);
    try {
      const live = await findObject(this.#client, refOf(object));
      if (live && !(await this.#mayWrite(intent, live, unchanged))) return;
      if (!live || !unchanged) await send(this.#client, this.#claimant.record, intent, { dryRun: true });
    } catch (error) {
      if (!isApiError(error, 400, 403, 404, 413, 422)) throw error;
      const { kind, name } = error.status.details ?? {};
      // A dry run makes no role for a binding to name, and the namespace is made last.
      const notMadeYet =
        kind === "namespaces" ? name === this.#claimant.record.namespace : object.kind.endsWith("Binding");
      if (needsReplacing(intent, error)) this.warnings.push(`${id} will be deleted and made again.`);
      else if (error.code === 404 && !(await serves(this.#client, object))) this.#lacks(object);
      else if (error.code !== 404 || !notMadeYet) this.#refused(id, error.code, error.status.message ?? "");
    }
  }

  #lacks(object: UnknownObject): void {
    if (!isAddOn(object.kind)) this.blockers.push(apiMissing(this.#bundle, object));
    else this.warnings.push(`${identityOf(object)} is left out until the cluster has ${object.apiVersion}.`);
  }

  #refused(id: string, code: number, message: string): void {
    const isRights =
      code === 403 && /\bcannot \w+ resource\b|attempting to grant|must have cluster-admin/.test(message);
    const text = `The cluster refuses ${id}: ${oneLine(message, 500).replace(/\.?$/, ".")}`;
    this.blockers.push({ reason: isRights ? "Forbidden" : "Refused", message: text });
  }

  async #mayWrite(intent: Intent, live: Live, unchanged: boolean): Promise<boolean> {
    const id = identityOf(intent);
    const claim = claimOf(this.#claimant, intent, live, unchanged);
    if (typeof claim === "object") this.blockers.push({ reason: "NotOwned", message: claim.problem });
    if (claim === "own") this.existing.push(id);
    if (claim === "share") this.shared.push(id);
    if (claim === "adopt") this.adopted[id] = ownerOf(live) ?? "";
    if (claim !== "own" && claim !== "adopt") return false;
    return !isCrd(intent) || unchanged || this.#compare(live, intent);
  }

  /** Resolves to whether the server could take the new CRD. */
  async #compare(live: Live, next: Intent): Promise<boolean> {
    const [crd, before] = [live.metadata.name, live as unknown as AnyCrd];
    const findings = await findingsOf(this.#client, live, next);
    for (const { finding, touches } of findings) {
      const [id, message, fatal] = [findingId(finding), findingText(finding), isFatal(finding, before)];
      const verdict = !touches ? "harmless" : !fatal && this.#accepted.includes(id) ? "accepted" : "blocked";
      this.crdChanges.push({ id, crd, message, verdict });
      if (verdict !== "blocked") continue;
      const remedy = fatal
        ? "That cannot be accepted"
        : `To accept that, put ${id} in --accept-crd-change or spec.acceptedCrdChanges`;
      this.blockers.push({
        reason: "BreakingCrdChange",
        message: `The CRD ${crd} would break stored objects. ${message}. ${remedy}.`,
      });
    }
    if (rollbackWarnings([before], [next as unknown as AnyCrd]).length > 0)
      this.warnings.push(`${crd} will be stored in a new version, which may rule out a rollback.`);
    return !findings.some(({ finding }) => isFatal(finding, before));
  }
}
