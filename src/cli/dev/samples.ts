import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { messageOf } from "../../wire/errors.ts";
import { readObjects } from "../../wire/yaml.ts";
import { shownPath, statOf } from "../load/locate.ts";
import { say, sayError } from "../terminal.ts";
import { Snapshot } from "./watch.ts";

/** The `samples` folder beside an operator. A file is applied once, and again when it is saved. */
export class Samples {
  readonly #folder: string;
  readonly #seen = new Map<string, Snapshot>();
  readonly #failed = new Set<string>();

  constructor(entry: string) {
    const beside = join(dirname(entry), "samples");
    const aboveSource = basename(dirname(entry)) === "src" && !statOf(beside);
    this.#folder = aboveSource ? join(dirname(entry), "..", "samples") : beside;
  }

  /** The files that are new, or saved since they were last tried. */
  due(): string[] {
    const names = statOf(this.#folder)?.isDirectory() ? readdirSync(this.#folder) : [];
    return names
      .filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name))
      .sort()
      .map((name) => join(this.#folder, name))
      .filter((file) => this.#seen.get(file)?.changed() ?? true);
  }

  /** Makes the files that were refused due again, since a new schema may accept them. */
  retryFailed(): void {
    for (const file of this.#failed) this.#seen.delete(file);
  }

  async apply(client: Client, signal: AbortSignal): Promise<void> {
    for (const file of this.due()) {
      const snapshot = new Snapshot();
      snapshot.note(file);
      this.#seen.set(file, snapshot);
      this.#failed.delete(file);
      const fail = (error: unknown): void => {
        if (signal.aborted) return;
        this.#failed.add(file);
        const message = messageOf(error);
        sayError(message.includes(shownPath(file)) ? message : `${shownPath(file)}: ${message}`);
      };
      await applyFile(client, file, fail).catch(fail);
    }
  }
}

async function applyFile(client: Client, file: string, fail: (error: unknown) => void): Promise<void> {
  for (const object of readObjects(readFileSync(file), shownPath(file))) {
    await client.applyObject(object).then(
      ({ kind, metadata }) => say(`Applied ${kind} ${metadata.name} from ${shownPath(file)}.`),
      (error: unknown) =>
        fail(
          isApiError(error, "KindNotFound")
            ? `Neither the operator nor the cluster has a ${object.kind} in ${object.apiVersion}: correct the sample, or delete it.`
            : error,
        ),
    );
  }
}
