// How Prometheus reaches an address, in the field names of monitoring.coreos.com.
import { z } from "setpoint";

/** Some tools write one with an empty name in place of none. */
const keyRef = z.strictObject({
  name: z.string().optional(),
  key: z.string(),
  optional: z.boolean().optional(),
});
const source = z.strictObject({ secret: keyRef.optional(), configMap: keyRef.optional() });
const tlsVersion = z.enum(["TLS10", "TLS11", "TLS12", "TLS13"]);

const tlsConfig = z.strictObject({
  ca: source.optional(),
  cert: source.optional(),
  keySecret: keyRef.optional(),
  serverName: z.string().optional(),
  insecureSkipVerify: z.boolean().optional(),
  minVersion: tlsVersion.optional(),
  maxVersion: tlsVersion.optional(),
});

const proxy = z.strictObject({
  proxyUrl: z.string().optional(),
  noProxy: z.string().optional(),
  proxyFromEnvironment: z.boolean().optional(),
  proxyConnectHeader: z.record(z.string(), z.array(keyRef)).optional(),
});

const http = z.strictObject({
  basicAuth: z.strictObject({ username: keyRef.optional(), password: keyRef.optional() }).optional(),
  authorization: z.strictObject({ type: z.string().optional(), credentials: keyRef.optional() }).optional(),
  bearerTokenSecret: keyRef.optional(),
  oauth2: z
    .strictObject({
      clientId: source,
      clientSecret: keyRef,
      tokenUrl: z.string(),
      scopes: z.array(z.string()).optional(),
      endpointParams: z.record(z.string(), z.string()).optional(),
      tlsConfig: tlsConfig.optional(),
      ...proxy.shape,
    })
    .optional(),
  tlsConfig: tlsConfig.optional(),
  followRedirects: z.boolean().optional(),
  enableHttp2: z.boolean().optional(),
  ...proxy.shape,
});

export const httpFields = http.shape;

/** As in an object from the cache. */
export type Read<T> = T extends object ? { readonly [Key in keyof T]: Read<T[Key]> } : T;

export type Http = Read<z.output<typeof http>>;
export type Tls = Read<z.output<typeof tlsConfig>>;
export type Proxying = Read<z.output<typeof proxy>>;
export type KeyRef = Read<z.output<typeof keyRef>>;
export type Source = Read<z.output<typeof source>>;
