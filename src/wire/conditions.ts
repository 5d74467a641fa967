/** An object's condition of this type, if it has one. */
export function conditionOf<C extends { readonly type?: string }>(
  object: { readonly status?: { readonly conditions?: readonly C[] } } | undefined,
  type: string,
): C | undefined {
  return object?.status?.conditions?.find((each) => each.type === type);
}
