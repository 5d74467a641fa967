import type { JSX } from "preact";
import type { Gap, UsageSeries } from "../../metering/format.ts";

interface Props {
  readonly series: UsageSeries;
  readonly measure: keyof UsageSeries["lines"][number];
  readonly names: readonly string[];
  readonly gaps: readonly Gap[];
  readonly label: string;
}

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [1000, 260, 64, 10, 24];

export function figure(value: number): string {
  return value.toLocaleString(
    "en",
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

/** The least of 1, 2 and 5 times a power of ten that four times over reaches the peak. */
function tickFor(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  return ([1, 2, 5, 10].find((each) => 4 * each * power >= peak) ?? 10) * power;
}

/** Stacked bars. Time that was not observed is hatched, so that it does not pass for none. */
export function Chart({
  series: { times, stepSeconds, lines },
  measure,
  names,
  gaps,
  label,
}: Props): JSX.Element {
  const valueAt = (line: number, at: number): number => Math.max(lines[line]?.[measure][at] ?? 0, 0);
  const below = (line: number, at: number): number =>
    lines.slice(0, line).reduce((sum, _, each) => sum + valueAt(each, at), 0);
  const peak = Math.max(...times.map((_, at) => below(lines.length, at)), 0) || 1;
  const tick = tickFor(peak);
  const ticks = Math.ceil(peak / tick);
  const [band, first] = [(WIDTH - LEFT) / times.length, Date.parse(times[0] ?? "")];
  const x = (time: string): number => LEFT + ((Date.parse(time) - first) / 1000 / stepSeconds) * band;
  const y = (value: number): number => TOP + (1 - value / tick / ticks) * (HEIGHT - TOP - BOTTOM);
  const isLong = times.length * stepSeconds > 2 * 86_400;
  const when = (time: string): string =>
    new Date(time).toLocaleString(
      [],
      isLong ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit" },
    );
  return (
    <figure class="chart">
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`${label} over time. The table below has the totals.`}
      >
        <pattern id="gap" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
          <line class="hatch" y2="7" />
        </pattern>
        {gaps.map(({ from, to }) => (
          <rect
            key={from}
            x={x(from)}
            width={Math.max(x(to) - x(from), 2)}
            y={TOP}
            height={y(0) - TOP}
            fill="url(#gap)"
          >
            <title>Not observed</title>
          </rect>
        ))}
        {Array.from({ length: ticks + 1 }, (_, at) => (
          <g key={at}>
            <line x1={LEFT} x2={WIDTH} y1={y(at * tick)} y2={y(at * tick)} />
            <text x={LEFT - 8} y={y(at * tick) + 4} text-anchor="end">
              {figure(at * tick)}
            </text>
          </g>
        ))}
        {times.map((time, at) => (
          <g key={time}>
            {lines.map(
              (_, line) =>
                valueAt(line, at) > 0 && (
                  <rect
                    key={line}
                    class={`line-${line}`}
                    x={x(time) + band * 0.12}
                    width={band * 0.76}
                    y={y(below(line + 1, at))}
                    height={y(0) - y(valueAt(line, at))}
                  >
                    <title>{`${names[line]}, ${new Date(time).toLocaleString()}: ${figure(valueAt(line, at))}`}</title>
                  </rect>
                ),
            )}
            {at % Math.ceil(times.length / 8) === 0 && x(time) < WIDTH - 60 && (
              <text x={x(time)} y={HEIGHT - 6}>
                {when(time)}
              </text>
            )}
          </g>
        ))}
      </svg>
      <figcaption>
        {lines.map((_, line) => (
          <span key={line}>
            <i class={`line-${line}`} />
            {names[line]}
          </span>
        ))}
        {gaps.length > 0 && (
          <span>
            <i class="gap" />
            Not observed
          </span>
        )}
      </figcaption>
    </figure>
  );
}
