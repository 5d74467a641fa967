import { field, type ObjectOf, resource, z } from "setpoint";
import { GROUPING_PATTERN } from "setpoint/metering";

const GROUP = { group: "metering.setpoint.dev", version: "v1" } as const;
/** In quotes, so that no binary fraction comes between what was written and what is charged. */
const price = z.string().regex(/^\d{1,12}(\.\d{1,18})?$/);

export const rates = z.object({
  currency: z.string().min(1).max(20).default("USD"),
  cpuCoreHour: price.default("0"),
  memoryGiBHour: price.default("0"),
  storageGiBHour: price.default("0"),
  units: z
    .record(z.string(), z.object({ price, per: z.int().min(1).default(1) }))
    .default({})
    .describe("Of operators' own units: for each count, or for each hour of a level"),
});

export type Rates = z.output<typeof rates>;

export const RateCard = resource({
  ...GROUP,
  kind: "RateCard",
  scope: "Cluster",
  description: "Prices. The one named default is used unless another is named",
  spec: rates,
  status: false,
  columns: [
    { name: "Currency", jsonPath: ".spec.currency" },
    { name: "Core-hour", jsonPath: ".spec.cpuCoreHour" },
    { name: "GiB-hour", jsonPath: ".spec.memoryGiBHour" },
  ],
});

const time = z.iso.datetime({ offset: true });

const spec = z.object({
  by: z
    .array(z.string().max(330).regex(GROUPING_PATTERN))
    .min(1)
    .max(8)
    .default(["resource"])
    .describe("operator, kind, resource, namespace or label:<key>"),
  rateCard: z.string().min(1).max(253).default("default"),
  from: time.optional().describe("With to, for one period"),
  to: time.optional(),
  schedule: z
    .string()
    .max(100)
    .optional()
    .describe("A cron expression, at whose times one period ends and the next begins"),
  timeZone: z.string().min(1).max(100).default("UTC"),
});

export const Report = resource({
  ...GROUP,
  kind: "Report",
  description:
    "Closes periods of this namespace's usage, or of the cluster's if it is in the Meter's namespace",
  spec: field.rule(
    spec,
    {
      rule: "has(self.schedule) ? !has(self.from) && !has(self.to) : has(self.from) && has(self.to)",
      message: "give either schedule, or from and to",
    },
    {
      rule: "!has(self.from) || !has(self.to) || self.from < self.to",
      message: "the period is upside down or empty: from must be before to",
    },
    {
      rule: "has(self.from) == has(oldSelf.from) && (!has(self.from) || !has(self.to) || self.from == oldSelf.from && self.to == oldSelf.to)",
      message: "a period cannot change: make another Report",
    },
  ),
  status: z.object({
    closedUntil: z.iso.datetime(),
    nextClose: z.iso.datetime(),
    currency: z.string(),
    total: z.string().describe("Of the last period"),
    rows: z
      .array(z.object({ name: z.string(), cost: z.string() }))
      .describe("The dearest of the last period"),
    periods: z
      .array(
        z.object({ from: z.iso.datetime(), to: z.iso.datetime(), total: z.string(), gapSeconds: z.int() }),
      )
      .describe("The last that were closed"),
  }),
  columns: [
    { name: "Closed until", jsonPath: ".status.closedUntil" },
    { name: "Total", jsonPath: ".status.total" },
    { name: "Currency", jsonPath: ".status.currency" },
  ],
});

export type Report = ObjectOf<typeof Report>;
