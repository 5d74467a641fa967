import { isSecret } from "../../cache/secrets.ts";
import type { Kind } from "../../schema/kind.ts";
import { digest } from "../../wire/names.ts";
import type { ObjectMeta, Stored } from "../../wire/object.ts";
import type { Pass } from "../pass/pass.ts";
import { applyOver, isApplied } from "./applying.ts";
import { appliedFields } from "./drift.ts";
import { contended } from "./family.ts";
import { hashOf, type Intent, intentOf, withAnnotation } from "./intent.ts";

const ATTEMPTS = 3;

/** Holds some fields of someone else's object. Each parent has a field manager of its own, so they can share one. */
export async function patch(
  pass: Pass,
  kind: Kind,
  fields: { readonly metadata?: ObjectMeta },
): Promise<Stored | undefined> {
  const view = pass.view(kind, "writes");
  const address = pass.address(view, fields.metadata);
  const holder = digest(`${pass.wiring.manager} ${pass.key}`, 12);
  const manager = `${pass.wiring.manager.slice(0, 115)}/${holder}`;
  const hashAnnotation = `setpoint.dev/patch-${holder}`;
  const plain = intentOf(kind, fields, address.namespace);
  if (isSecret(kind)) pass.redactor.hideSecret(plain);
  const releasing = isBare(plain);
  const intent = releasing ? plain : withAnnotation(plain, hashAnnotation, hashOf(plain));
  const application = { kind, intent, manager, hashAnnotation };

  pass.wiring.subscriptions.toObject(pass.key, kind, address);
  let existing = view.get(address);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (!existing || existing.metadata.uid !== (fields.metadata?.uid ?? existing.metadata.uid))
      return undefined;
    const done = releasing ? !appliedFields(existing, manager) : isApplied(pass, application, existing);
    const result = done ? existing : await applyOver(pass, application, existing);
    if (result) return pass.present(kind, result);
    existing = await pass.wiring.cache.refresh(kind, existing.metadata, pass.client);
  }
  throw contended(kind, address.name);
}

/** Whether the intent names an object and asks nothing of it. */
function isBare({ apiVersion: _version, kind: _kind, metadata, ...fields }: Intent): boolean {
  const { name: _name, namespace: _namespace, ...meta } = metadata;
  return Object.values({ ...fields, ...meta }).every((value) => value === undefined);
}
