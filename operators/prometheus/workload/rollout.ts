// Which Pods to replace. Pure.

/** A place in a StatefulSet. */
export interface Seat {
  readonly name: string;
  /** Absent while there is none, or it is ending. */
  readonly pod?: {
    readonly outdated: boolean;
    readonly ready: boolean;
    /** Why it does not run. */
    readonly problem?: string | undefined;
  };
}

export interface Move {
  readonly replace: readonly string[];
  /** Absent once every Pod is up to date and ready. */
  readonly waiting?: { readonly reason: string; readonly message: string };
}

/** A bad spec costs one Pod at most, and a Pod that it broke goes as soon as the spec changes. */
export function nextMove(seats: readonly Seat[]): Move {
  const outdated = seats.filter(({ pod }) => pod?.outdated);
  const replacing = (chosen: readonly Seat[]): Move => {
    const replace = chosen.map(({ name }) => name);
    return { replace, waiting: { reason: "RollingOut", message: `Replacing ${replace.join(", ")}.` } };
  };
  const broken = outdated.filter(({ pod }) => !pod?.ready && pod?.problem);
  if (broken.length > 0) return replacing(broken);

  const awaited = seats.filter(({ pod }) => !pod || (!pod.outdated && !pod.ready));
  const stuck = awaited.find(({ pod }) => pod?.problem);
  if (stuck) {
    const reason = outdated.length > 0 ? "RolloutStuck" : "PodFailing";
    return { replace: [], waiting: { reason, message: `${stuck.name}: ${stuck.pod?.problem}` } };
  }
  if (awaited.length > 0) {
    const message = `Waiting for ${awaited.map(({ name }) => name).join(", ")}.`;
    return { replace: [], waiting: { reason: outdated.length > 0 ? "RollingOut" : "Starting", message } };
  }
  const next = outdated.findLast(({ pod }) => !pod?.ready) ?? outdated.at(-1);
  return next ? replacing([next]) : { replace: [] };
}
