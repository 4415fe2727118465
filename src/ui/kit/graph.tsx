import type { ComponentChildren } from 'preact';
import { useId, useState } from 'preact/hooks';
import { useOnce } from '../lib/hooks.ts';
import type { Edge, Size } from './graph-layout.ts';
import type { Tone } from './parts.tsx';
import { Await } from './states.tsx';

export interface GraphNode {
  id: string;
  title: string;
  note?: string;
  icon?: ComponentChildren;
  tone?: Tone;
  href?: string;
}

const CHARACTER_PX = 7.6;
const MAX_CHARACTERS = 34;

function sizeOf({ title, note = '', icon }: GraphNode): Size {
  const characters = Math.min(Math.max(title.length, note.length), MAX_CHARACTERS);
  return { width: Math.ceil(characters * CHARACTER_PX) + (icon ? 46 : 24), height: note ? 44 : 30 };
}

/** Boxes and arrows, from the top down. Pointing at a box picks out its arrows. */
export function Graph({ label, nodes, edges }: { label: string; nodes: GraphNode[]; edges: Edge[] }) {
  const arrow = useId();
  const [pointed, setPointed] = useState<string>();
  const sizes = new Map(nodes.map((node) => [node.id, sizeOf(node)]));
  const loaded = useOnce(
    async () => (await import('./graph-layout.ts')).drawGraph(sizes, edges),
    [JSON.stringify([[...sizes], edges])],
  );
  return (
    <div class="card graph" role="group" aria-label={label} tabIndex={0}>
      <Await loaded={loaded}>
        {(drawings) =>
          drawings.map(({ places, curves, width, height }, index) => (
            <div key={index} style={{ width: `${width}px`, height: `${height}px` }}>
              <svg aria-hidden>
                <marker
                  id={arrow + index}
                  viewBox="0 0 8 8"
                  refX="7"
                  refY="4"
                  markerWidth="5"
                  markerHeight="5"
                  orient="auto"
                >
                  <path d="M0,0L8,4L0,8z" />
                </marker>
                {curves.map(({ from, to, label, path, labelAt }) => (
                  <g
                    key={`${from} ${to} ${label}`}
                    data-kind={label}
                    class={pointed === from || pointed === to ? 'lit' : undefined}
                  >
                    <path d={path} marker-end={`url(#${arrow}${index})`} />
                    <text {...labelAt}>{label}</text>
                  </g>
                ))}
              </svg>
              {nodes
                .filter(({ id }) => places.has(id))
                .map(({ id, title, note, icon, tone, href }) => {
                  const { x, y, width, height } = { ...places.get(id), ...sizes.get(id) };
                  return (
                    <a
                      key={id}
                      class={`graph-node ${tone ?? ''}`}
                      href={href}
                      title={[title, note].join('\n')}
                      style={{ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }}
                      onPointerEnter={() => setPointed(id)}
                      onPointerLeave={() => setPointed(undefined)}
                      onFocus={() => setPointed(id)}
                    >
                      {icon}
                      <span class="item-text">
                        <code class="clip">{title}</code>
                        {note && <span class="clip faint">{note}</span>}
                      </span>
                    </a>
                  );
                })}
            </div>
          ))
        }
      </Await>
    </div>
  );
}
