/** Where the server finds the `files` of every fragment. */
export const FILES_FOLDER = "/etc/prometheus/live/files";

/** One object's share of the configuration, in Prometheus's own field names. It holds passwords. */
export interface Fragment {
  /** Such as "ServiceMonitor/shop/web". */
  readonly id: string;
  readonly scrapeConfigs: readonly object[];
  readonly ruleGroups: readonly object[];
  /** Certificates and keys, named after their content, so that a new one changes the jobs that use it. */
  readonly files: Readonly<Record<string, string>>;
}
