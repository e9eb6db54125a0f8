// Curves of P/T against efficiency, as SVG.

export interface Curve {
  name: string;
  /** Efficiency and P/T in %. The first is the default setting, and is ringed. */
  points: [number, number][];
}

const WIDTH = 360, HEIGHT = 280, LEFT = 60, TOP = 34, BOTTOM = 76;
const COLOURS = ["#1f5fbf", "#d9822b", "#7a8594"];
const GRID_STEP = 10;

function scaleOf(values: number[], from: number, to: number): { ticks: number[]; at(value: number): string } {
  const least = GRID_STEP * Math.floor(Math.min(...values) / GRID_STEP),
    most = GRID_STEP * Math.ceil(Math.max(...values) / GRID_STEP);
  return {
    ticks: Array.from({ length: (most - least) / GRID_STEP + 1 }, (_, step) => least + GRID_STEP * step),
    at: (value) => (from + (to - from) * (value - least) / (most - least)).toFixed(1),
  };
}

function panel(title: string, curves: Curve[]): string[] {
  const [x, y] = [[0, WIDTH], [HEIGHT, 0]].map(([from, to], axis) =>
    scaleOf(curves.flatMap(({ points }) => points.map((point) => point[axis])), from, to)
  );
  return [
    `<text x="${WIDTH / 2}" y="-12" font-weight="bold">${title}</text>`,
    `<text x="${WIDTH / 2}" y="${HEIGHT + 36}">efficiency (%)</text>`,
    `<text transform="translate(-38 ${HEIGHT / 2}) rotate(-90)">P/T (%)</text>`,
    ...x.ticks.map((tick) =>
      `<path d="M${x.at(tick)} 0V${HEIGHT}" stroke="#dde2ea"/><text x="${x.at(tick)}" y="${HEIGHT + 17}">${tick}</text>`
    ),
    ...y.ticks.map((tick) =>
      `<path d="M0 ${y.at(tick)}H${WIDTH}" stroke="#dde2ea"/><text x="-16" y="${y.at(tick)}" dy="4">${tick}</text>`
    ),
    ...curves.flatMap(({ points }, index) => {
      const line = points.toSorted(([a], [b]) => a - b).map(([efficiency, share]) =>
        `${x.at(efficiency)},${y.at(share)}`
      );
      const pen = `fill="none" stroke="${COLOURS[index]}" stroke-width="2"`;
      return [
        `<polyline points="${line.join(" ")}" ${pen}/>`,
        `<circle cx="${x.at(points[0][0])}" cy="${y.at(points[0][1])}" r="5" ${pen}/>`,
      ];
    }),
  ];
}

export function plot(panels: Record<string, Curve[]>): string {
  const entries = Object.entries(panels), width = entries.length * (LEFT + WIDTH) + 20, height = TOP + HEIGHT + BOTTOM;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="sans-serif" font-size="13" text-anchor="middle">`,
    `<rect width="${width}" height="${height}" fill="white"/>`,
    ...entries.flatMap((
      [title, curves],
      index,
    ) => [`<g transform="translate(${LEFT + index * (LEFT + WIDTH)} ${TOP})">`, ...panel(title, curves), "</g>"]),
    ...entries[0][1].map(({ name }, index) =>
      `<text x="${width / 2 + 170 * (index - 1)}" y="${height - 12}" fill="${
        COLOURS[index]
      }" font-weight="bold">— ${name}</text>`
    ),
    "</svg>\n",
  ].join("\n");
}
