import { expect, test } from "vitest";
import { expiredOf } from "./schedule.ts";

const s3 = { endpoint: "https://s3", bucket: "b" };
const backup = (name, status) => ({
  metadata: { name },
  spec: { retention: { series: "s", keep: 2 } },
  status,
});
const done = (name, more = {}) => backup(name, { completedAt: "then", s3, key: `a/${name}`, ...more });
const expired = (...series) => expiredOf(series).map(({ metadata }) => metadata.name);

test("an EtcdBackup goes only once its object has gone", () => {
  const others = [
    done("3"),
    done("2"),
    done("1", { s3: { ...s3, bucket: "earlier" } }),
    done("0", { key: "-/0" }),
  ];
  expect(expired(done("4", { oldestKeptKey: "a/3" }), ...others)).toEqual(["2"]);
  expect(expired(done("4"), ...others)).toEqual([]);
});

test("failures never push out a good backup, and go once they are overtaken", () => {
  const onVolume = (name) => backup(name, { completedAt: "then", claim: name });
  expect(expired(backup("6"), backup("5"), onVolume("4"), backup("3"), onVolume("2"), onVolume("1"))).toEqual(
    ["3", "1"],
  );
  expect(expired(backup("2"), backup("1"))).toEqual([]);
});
