const CHUNK = 2 ** 16;
/** A larger block has a chunk to itself. */
const MAX_SHARED = CHUNK / 8;
/** A block's id and size. */
const HEADER = 8;
/** A chunk that is used less than this is emptied into the open one. */
const MIN_USE = 0.75;
const FREE = -1;

interface Chunk {
  readonly number: number;
  readonly bytes: Buffer;
  end: number;
  live: number;
}

/** Blocks of bytes outside the JavaScript heap. They are moved together as others are freed, so ids stand for them. */
export class Arena {
  readonly #chunks: (Chunk | undefined)[] = [];
  readonly #freeChunks: number[] = [];
  /** By id: the chunk's number times `CHUNK`, plus the offset in it. */
  readonly #places: number[] = [];
  readonly #freeIds: number[] = [];
  #open: Chunk | undefined;
  /** Steady churn goes back and forth between this and the open chunk, and leaves the collector nothing. */
  #spare: Buffer | undefined;

  /** The bytes that it holds, used or not. */
  get size(): number {
    return this.#chunks.reduce((sum, chunk) => sum + (chunk?.bytes.length ?? 0), this.#spare?.length ?? 0);
  }

  allocate(size: number): number {
    const id = this.#freeIds.pop() ?? this.#places.length;
    // Emptying the chunk that has just been closed can fill the next one.
    while (HEADER + size <= MAX_SHARED && this.#open && this.#open.end + HEADER + size > CHUNK) {
      const closed = this.#open;
      this.#open = undefined;
      this.#tidy(closed);
    }
    this.#place(id, size);
    return id;
  }

  has(id: number): boolean {
    return (this.#places[id] ?? FREE) !== FREE;
  }

  /** The buffer and the offset hold until the next `allocate` or `free`. */
  bytesOf(id: number): Buffer {
    return this.#chunkOf(id).bytes;
  }

  offsetOf(id: number): number {
    return ((this.#places[id] as number) % CHUNK) + HEADER;
  }

  sizeOf(id: number): number {
    return this.bytesOf(id).readUInt32LE(this.offsetOf(id) - 4);
  }

  free(id: number): void {
    const chunk = this.#chunkOf(id);
    chunk.live -= HEADER + this.sizeOf(id);
    this.#places[id] = FREE;
    this.#freeIds.push(id);
    if (chunk !== this.#open) this.#tidy(chunk);
  }

  #chunkOf(id: number): Chunk {
    return this.#chunks[Math.floor((this.#places[id] as number) / CHUNK)] as Chunk;
  }

  #place(id: number, size: number): void {
    const chunk = HEADER + size > MAX_SHARED ? this.#add(HEADER + size) : this.#openFor(HEADER + size);
    chunk.bytes.writeUInt32LE(id, chunk.end);
    chunk.bytes.writeUInt32LE(size, chunk.end + 4);
    this.#places[id] = chunk.number * CHUNK + chunk.end;
    chunk.end += HEADER + size;
    chunk.live += HEADER + size;
  }

  #openFor(size: number): Chunk {
    if (!this.#open || this.#open.end + size > CHUNK) this.#open = this.#add(CHUNK);
    return this.#open;
  }

  #add(size: number): Chunk {
    const bytes = (size === CHUNK && this.#spare) || Buffer.allocUnsafeSlow(size);
    if (bytes === this.#spare) this.#spare = undefined;
    const chunk = { number: this.#freeChunks.pop() ?? this.#chunks.length, bytes, end: 0, live: 0 };
    this.#chunks[chunk.number] = chunk;
    return chunk;
  }

  #tidy({ number, bytes, end, live }: Chunk): void {
    if (live >= bytes.length * MIN_USE) return;
    const filling = this.#open;
    for (let at = 0; at < end; ) {
      const id = bytes.readUInt32LE(at);
      const size = bytes.readUInt32LE(at + 4);
      if (this.#places[id] === number * CHUNK + at) {
        this.#place(id, size);
        bytes.copy(this.bytesOf(id), this.offsetOf(id), at + HEADER, at + HEADER + size);
      }
      at += HEADER + size;
    }
    this.#chunks[number] = undefined;
    this.#freeChunks.push(number);
    if (bytes.length === CHUNK) this.#spare = bytes;
    if (filling && filling !== this.#open) this.#tidy(filling);
  }
}
