/** The rates as an SVG bar chart, on one scale. It has its own background, so it reads on any page. */
import { figure } from './rows.js';
import type { Row } from './scenario.js';

type Bar = NonNullable<Row['bar']>;

const WIDTH = 720;
const MARGIN = 24;
const BARS = { left: 196, longest: 440, height: 16, pitch: 24 };

const STYLE = `
svg { font: 13px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif }
.card { fill: #fff; stroke: #d1d9e0 } text { fill: #59636e } rect { fill: #afb8c1 }
.work, text.baton { fill: #1f2328; font-weight: 600 } .work { font-size: 15px } rect.baton { fill: #0969da }
@media (prefers-color-scheme: dark) {
  .card { fill: #0d1117; stroke: #3d444d } text { fill: #9198a1 } rect { fill: #57606a }
  .work, text.baton { fill: #f0f6fc } rect.baton { fill: #4493f8 }
}`;

export function chart(bars: Bar[]): string {
  const fastest = Math.max(...bars.map(({ rate }) => rate));
  const shapes: string[] = [];
  let top = MARGIN;
  for (const work of new Set(bars.map((bar) => bar.work))) {
    shapes.push(`<text class="work" x="${MARGIN}" y="${top + 12}">${work} a second</text>`);
    top += BARS.pitch + 4;
    for (const bar of bars.filter((other) => other.work === work).sort((a, b) => b.rate - a.rate)) {
      shapes.push(drawBar(bar, top, Math.max(2, Math.round((bar.rate / fastest) * BARS.longest))));
      top += BARS.pitch;
    }
    top += 16;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" role="img">
<title>Baton beside the official A2A SDKs. A longer bar is faster.</title>
<style>${STYLE}
</style>
<rect class="card" x="0.5" y="0.5" width="${WIDTH - 1}" height="${top - 1}" rx="8"/>
${shapes.join('\n')}
</svg>
`;
}

function drawBar({ server, rate }: Bar, top: number, length: number): string {
  const kind = server.startsWith('Baton') ? ' class="baton"' : '';
  const baseline = top + BARS.height - 3;
  return [
    `<text${kind} x="${BARS.left - 10}" y="${baseline}" text-anchor="end">${server}</text>`,
    `<rect${kind} x="${BARS.left}" y="${top}" width="${length}" height="${BARS.height}" rx="2"/>`,
    `<text${kind} x="${BARS.left + length + 8}" y="${baseline}">${figure(rate)}</text>`,
  ].join('');
}
