// The tables by which HPACK (RFC 7541) names a header that has been seen before.

export type Field = readonly [name: string, value: string];

export const TABLE_SIZE = 4096;

/** From index 1 on (RFC 7541, A). */
export const STATIC_FIELDS: readonly Field[] = `
  :authority|:method=GET|:method=POST|:path=/|:path=/index.html|:scheme=http|:scheme=https|:status=200|
  :status=204|:status=206|:status=304|:status=400|:status=404|:status=500|accept-charset|
  accept-encoding=gzip, deflate|accept-language|accept-ranges|accept|access-control-allow-origin|age|allow|
  authorization|cache-control|content-disposition|content-encoding|content-language|content-length|
  content-location|content-range|content-type|cookie|date|etag|expect|expires|from|host|if-match|
  if-modified-since|if-none-match|if-range|if-unmodified-since|last-modified|link|location|max-forwards|
  proxy-authenticate|proxy-authorization|range|referer|refresh|retry-after|server|set-cookie|
  strict-transport-security|transfer-encoding|user-agent|vary|via|www-authenticate`
  .split("|")
  .map((entry) => {
    const [name = "", value = ""] = entry.trim().split("=");
    return [name, value];
  });

export function sizeOf(name: string, value: string): number {
  return name.length + value.length + 32;
}

/** One direction's recent headers. Each end keeps a copy, and the two must agree. */
export class HeaderTable {
  /** The newest first. */
  readonly fields: Field[] = [];
  #size = 0;
  #capacity = TABLE_SIZE;

  get capacity(): number {
    return this.#capacity;
  }

  resize(capacity: number): void {
    this.#capacity = capacity;
    while (this.#size > capacity) {
      const oldest = this.fields.pop() as Field;
      this.#size -= sizeOf(oldest[0], oldest[1]);
    }
  }

  add(field: Field): void {
    this.fields.unshift(field);
    this.#size += sizeOf(field[0], field[1]);
    this.resize(this.#capacity);
  }
}
