import Range from "semver/classes/range.js";
import SemVer from "semver/classes/semver.js";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";

export type Version = SemVer;
export type VersionTest = (version: Version) => boolean;

const MAX_RANGE = 1024;
const OPERATOR = /^(>=|<=|=>|=<|==|!=|~>|[<>=!~^])?(.*)$/s;
const WILDCARD = /^v?(?:[xX*]|(\d+)(?:\.(?:[xX*]|(\d+)))?)(?:\.[xX*]){0,2}$/;

export function parseVersion(text: string): Version | undefined {
  try {
    return new SemVer(text);
  } catch {
    return undefined;
  }
}

export function versionOf(text: string): Version {
  const version = parseVersion(text);
  if (version) return version;
  throw new SetpointError(`"${oneLine(text, 60)}" is not a version: write three numbers, as in 1.2.0.`);
}

/** Also takes "v1.30". What follows the numbers is dropped, for in 1.30.2-gke.1 it is no prerelease. */
export function kubeVersionOf(text: string): Version | undefined {
  const [, major, minor = 0, patch = 0] = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?/.exec(text.trim()) ?? [];
  return major === undefined ? undefined : parseVersion(`${major}.${minor}.${patch}`);
}

/** A range in a bundle or a channel (the blang dialect). Prereleases are ordered as any version is. */
export function bundleRange(text: string): VersionTest {
  return rangeOf(text, ">=1.2.0 <2.0.0", (terms) => {
    const tests = terms.map(([operator, operand]) => comparison(operator, operand));
    return (version) => tests.every((test) => test(version));
  });
}

/** A range that a user asks for (the Masterminds dialect). It has prereleases only if it names one. */
export function requestedRange(text: string): VersionTest {
  const spelled = text.slice(0, MAX_RANGE + 1).replace(/([^\s,|]+)\s+-\s+([^\s,|]+)/g, ">=$1 <=$2");
  return rangeOf(spelled, "1.2.3, 1.2, ^1.2 or >=1.2, <2", (terms) => {
    const withPrereleases = terms.some(([, operand]) => /^[^+]*-/.test(operand));
    const tests = terms.map(([operator, operand]): VersionTest => {
      // Builds have no order, but one that is named is the one that is meant.
      if (/^=+$/.test(operator) && operand.includes("+")) {
        const build = versionOf(operand);
        return (version) => version.compare(build) === 0 && version.compareBuild(build) === 0;
      }
      if (!/[~^]/.test(operator)) return comparison(operator, operand);
      if (!WILDCARD.test(operand)) versionOf(operand);
      const range = new Range(operator + operand, { includePrerelease: true });
      return (version) => range.test(version);
    });
    return (version) =>
      (withPrereleases || version.prerelease.length === 0) && tests.every((test) => test(version));
  });
}

type Term = readonly [operator: string, operand: string];

function rangeOf(text: string, example: string, allOf: (terms: Term[]) => VersionTest): VersionTest {
  try {
    if (text.length > MAX_RANGE) throw new RangeError();
    const alternatives = text.split("||").map((part) => {
      const words = part.replace(/([<>=!~^])\s+/g, "$1").match(/[^\s,]+/g) ?? [""];
      return allOf(words.map(termOf));
    });
    return (version) => alternatives.some((test) => test(version));
  } catch {
    throw new SetpointError(`"${oneLine(text, 60)}" is not a range of versions: write one like ${example}.`);
  }
}

function termOf(word: string): Term {
  const [, operator = "=", operand = ""] = OPERATOR.exec(word) ?? [];
  return [operator, operand];
}

function comparison(operator: string, operand: string): VersionTest {
  const side = sideOf(operand);
  if (/[~^]/.test(operator)) throw new RangeError();
  if (operator.startsWith("!")) return (version) => side(version) !== 0;
  const accepted = ["<", "=", ">"].map((sign) => operator.includes(sign));
  return (version) => accepted[side(version) + 1] === true;
}

/** Whether a version is below (-1), within (0) or above (1) what the operand stands for. */
function sideOf(operand: string): (version: Version) => number {
  const [wildcard, major, minor] = WILDCARD.exec(operand) ?? [];
  if (wildcard === undefined) {
    const exact = versionOf(operand);
    return (version) => version.compare(exact);
  }
  if (major === undefined) return () => 0;
  const first = versionOf(`${major}.${minor ?? 0}.0`);
  const next = versionOf(minor === undefined ? `${first.major + 1}.0.0` : `${major}.${first.minor + 1}.0`);
  return (version) => (version.compare(first) < 0 ? -1 : version.compare(next) < 0 ? 0 : 1);
}
