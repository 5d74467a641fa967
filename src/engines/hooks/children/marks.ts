// These names are stored in users' clusters: see docs/stored-formats.md.
export const DESIRED_ANNOTATION = "hooks.setpoint.dev/desired";
export const MEMBERS_ANNOTATION = "hooks.setpoint.dev/children";
export const RETAIN_ANNOTATION = "hooks.setpoint.dev/retain";
// These two are Metacontroller's, so that its children are recognised.
export const DECORATOR_ANNOTATION = "metacontroller.k8s.io/decorator-controller";
export const UID_LABEL = "controller-uid";

/** Whether the framework sets this label or annotation, so that a hook may not. */
export function isReserved(key: string): boolean {
  return (
    /^setpoint\.dev\/(operator|intent|adopt|parent(-.*)?)$/.test(key) ||
    key === DESIRED_ANNOTATION ||
    key === MEMBERS_ANNOTATION
  );
}
