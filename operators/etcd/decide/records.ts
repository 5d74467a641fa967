import type { Entry, Ledger } from "../ledger.ts";
import { askedOf } from "./facts.ts";
import type { Act, State } from "./state.ts";

export function record(ledger: Ledger, changes: Partial<Ledger> = {}): Act {
  return { do: "record", ledger: { ...ledger, ...changes } };
}

export function withChange(ledger: Ledger, name: string, changes: Partial<Entry>): Ledger {
  return {
    ...ledger,
    members: ledger.members.map((each) => (each.name === name ? { ...each, ...changes } : each)),
  };
}

/** The ledger with one more member, under a name that was never used. */
export function withMember(
  state: State,
  ledger: Ledger,
  entry: Pick<Entry, "phase" | "settings" | "source">,
): Ledger {
  const member = {
    name: `${state.place.name}-${ledger.next}`,
    proven: false,
    asked: askedOf(state),
    ...entry,
  };
  return { ...ledger, next: ledger.next + 1, members: [...ledger.members, member] };
}
