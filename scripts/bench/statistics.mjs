/** The value below which this fraction of the values lies, interpolated between its neighbours. */
export function quantile(values, fraction) {
  if (values.length === 0 || !values.every(Number.isFinite))
    throw new RangeError(`Cannot summarise [${values.slice(0, 10).join(", ")}].`);
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * fraction;
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

export function median(values) {
  return quantile(values, 0.5);
}

export function spread(values) {
  return { median: median(values), least: Math.min(...values), most: Math.max(...values) };
}

/** Each round's own ratio, so that what slowed the machine during one round cancels out. */
export function ratios(ours, theirs) {
  if (ours.length !== theirs.length) throw new RangeError("The two sides ran different numbers of rounds.");
  return ours.map((value, round) => value / theirs[round]);
}

/**
 * A quantile of the second quarter of the samples, and of the last. The first quarter is warm-up.
 * A low quantile follows the floor of a heap's sawtooth, which is where a leak shows.
 */
export function earlyAndLate(samples, fraction = 0.5) {
  if (samples.length < 4) throw new RangeError("A trend needs at least four samples.");
  const quarter = Math.floor(samples.length / 4);
  return [samples.slice(quarter, 2 * quarter), samples.slice(-quarter)].map((part) =>
    quantile(part, fraction),
  );
}

/** What a soak's samples show. Each line passes if its late level is within its limit. */
export function soakVerdict(samples) {
  const line = (name, fraction, limitOf) => {
    const [early, late] = earlyAndLate(
      samples.map((sample) => sample[name]),
      fraction,
    );
    return { name, early, late, limit: limitOf(early), flat: late <= limitOf(early) };
  };
  return [
    line("rssMiB", 0.5, (early) => early * 1.1),
    line("heapMiB", 0.1, (early) => early * 1.1),
    line("descriptors", 0.5, (early) => early + 2),
  ];
}
