// The page's state: where it is, which is in the URL, and what the server last said.
import { useEffect, useRef, useState } from "preact/hooks";

export type Params = Readonly<Record<string, string | undefined>>;

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const live = new EventSource(urlOf("live"));

function queryOf(params: Params): string {
  return new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  ).toString();
}

export function urlOf(path: string, params: Params = {}): string {
  return `api/${path}?${queryOf({ ...params, token: TOKEN })}`;
}

export function linkTo(page: string, params: Params = {}): string {
  const query = queryOf(params);
  return `#/${page}${query && `?${query}`}`;
}

function placeNow(): { page: string; params: Params } {
  const [page = "", query = ""] = location.hash.slice(2).split(/\?(.*)/s);
  return { page: page || "operators", params: Object.fromEntries(new URLSearchParams(query)) };
}

export function usePlace(): ReturnType<typeof placeNow> {
  const [place, setPlace] = useState(placeNow);
  useEffect(() => {
    const moved = (): void => setPlace(placeNow());
    addEventListener("hashchange", moved);
    moved();
    return () => removeEventListener("hashchange", moved);
  }, []);
  return place;
}

/** Changes the filters of this page, with no new entry in the history. */
export function refine(change: Params): void {
  const { page, params } = placeNow();
  history.replaceState(null, "", linkTo(page, { ...params, offset: undefined, ...change }));
  dispatchEvent(new Event("hashchange"));
}

export function useConnected(): boolean {
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    live.addEventListener("open", () => setConnected(true));
    live.addEventListener("error", () => setConnected(false));
  }, []);
  return isConnected;
}

export async function call<T>(url: string, options?: RequestInit): Promise<T> {
  const reply = await fetch(url, options).catch(() =>
    Promise.reject(new Error("The console has stopped. Run setpoint console again, and open its new link.")),
  );
  if (reply.ok) return (await reply.json()) as T;
  const text = await reply.text();
  throw new Error(text.startsWith("{") ? (JSON.parse(text) as { error: string }).error : text);
}

export interface Loaded<T> {
  readonly data?: T;
  readonly error?: string;
}

/** Asks again every so many seconds, and with `onChange` when a resource changes. The last answer stays until the next. */
export function useData<T>(path: string, params: Params, { every = 0, onChange = false } = {}): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const url = urlOf(path, params);
  const current = useRef(url);
  current.current = url;
  useEffect(() => {
    let [isBusy, isStale, isOver] = [false, false, false];
    const load = async (): Promise<void> => {
      isStale = isBusy || document.hidden;
      if (isStale) return;
      isBusy = true;
      const next = await call<T>(url).then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      );
      isBusy = false;
      if (isOver || current.current !== url) return;
      setLoaded(next);
      if (isStale) void load();
    };
    const again = (): void => void load();
    const timer = every > 0 ? setInterval(again, every * 1000) : undefined;
    if (onChange) live.addEventListener("message", again);
    document.addEventListener("visibilitychange", again);
    again();
    return () => {
      isOver = true;
      clearInterval(timer);
      live.removeEventListener("message", again);
      document.removeEventListener("visibilitychange", again);
    };
  }, [url, every, onChange]);
  return loaded;
}
