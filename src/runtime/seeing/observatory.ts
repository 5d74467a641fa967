import { hostname } from "node:os";
import { keyOf } from "../../cache/store.ts";
import type { Client } from "../../client/api.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { milliseconds } from "../../wire/duration.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { ControllerLoop, Observer } from "../loop.ts";
import { convertedKinds } from "../operator.ts";
import type { ReconcileRecord } from "../record.ts";
import type { Services } from "../wiring.ts";
import { AuditLog } from "./audit-log.ts";
import { serveEndpoints } from "./endpoints.ts";
import { Health, type Phase } from "./health.ts";
import { History } from "./history.ts";
import type { SeeingOptions } from "./options.ts";
import { collectCacheMetrics, collectProcessMetrics } from "./process-metrics.ts";
import { loadTracing, type Tracing } from "./tracing.ts";
import { type Answer, type Question, serveWhy } from "./why-server.ts";

/** Everything through which one running operator is seen from outside. */
export class Observatory implements Observer {
  tracing: Tracing | undefined;
  /** With the port that was taken. */
  metricsAddress: string | undefined;
  readonly #services: Services;
  readonly #options: SeeingOptions;
  readonly #source: Pick<Answer, "operator" | "replica">;
  readonly #opened: { close(): unknown }[] = [];
  #opening: Promise<void> | undefined;
  #health: Health | undefined;
  #history: History | undefined;
  #audit: AuditLog | undefined;

  constructor(services: Services, options: SeeingOptions) {
    this.#services = services;
    this.#options = options;
    this.#source = { operator: services.operator.name, replica: `${hostname()}/${process.pid}` };
    collectProcessMetrics(services.metrics);
    collectCacheMetrics(services.metrics, services.cache);
  }

  /** Call before the caches start, so that the probes answer while they sync. */
  open(client: Client, loops: readonly ControllerLoop[]): Promise<void> {
    this.#opening = this.#open(client, loops);
    return this.#opening;
  }

  async #open(client: Client, loops: readonly ControllerLoop[]): Promise<void> {
    const { metricsAddress, whyAddress, auditLog, tracing, unhealthyAfter = "2m" } = this.#options;
    const { log, metrics, cache, operator } = this.#services;
    const patience = milliseconds(unhealthyAfter);
    if (patience <= 0) throw new SetpointError("unhealthyAfter must be more than zero.");
    if (tracing) this.tracing = await loadTracing(log);
    if (auditLog !== undefined) {
      this.#audit = new AuditLog(auditLog, log, metrics);
      this.#opened.push(this.#audit);
    }
    if (metricsAddress !== undefined) {
      this.#health = new Health({
        client,
        cache,
        loops,
        patience,
        converts: convertedKinds(operator).length > 0,
      });
      const served = await serveEndpoints(metricsAddress, metrics, this.#health);
      this.#opened.push(served);
      this.metricsAddress = served.address;
      log.debug("Serving metrics and probes", { metrics: served.address });
    }
    if (whyAddress !== undefined) await this.#openWhy(whyAddress, client.server);
  }

  enter(phase: Phase): void {
    if (this.#health && this.#health.phase !== "stopping") this.#health.phase = phase;
  }

  reconciled(kind: Kind, record: ReconcileRecord): void {
    this.#history?.add(`${resourceName(kind)} ${keyOf(record.object)}`, record);
    this.#audit?.write({ ...this.#source, ...record });
    this.#options.onReconcile?.(record);
  }

  async close(): Promise<void> {
    // A failure to open is reported by `open`.
    await this.#opening?.catch(() => undefined);
    this.#audit = undefined;
    await Promise.all(this.#opened.splice(0).map(async (each) => each.close()));
  }

  async #openWhy(address: string, cluster: string): Promise<void> {
    try {
      const served = await serveWhy(address, cluster, (question) => this.#answer(question));
      this.#opened.push(served);
      this.#services.log.debug("Serving the record", { address: served.address });
      this.#history = new History();
    } catch (error) {
      // The socket is there by default, so the lack of a place for it must not stop the operator.
      if (address !== "local") throw error;
      this.#services.log.warn('"setpoint why" will not find this operator', { error: messageOf(error) });
    }
  }

  #answer(question: Question): string {
    const controls = this.#services.operator.controllers.some(
      ({ kind }) => resourceName(kind) === question.resource,
    );
    const lines = this.#history?.linesOf(`${question.resource} ${keyOf(question)}`) ?? [];
    return `${JSON.stringify({ ...this.#source, controls }).slice(0, -1)},"records":[${lines.join()}]}`;
  }
}
