import { Fold } from '../../kit/fold.tsx';
import { KindIcon, Rows } from '../../kit/parts.tsx';
import { plural } from '../../lib/format.ts';
import type { Output } from '../../lib/ops.ts';

export type Preview = Output<'preview_channel'>;
export type Tool = Preview['tools'][number];

const BUNDLED_CALL = /^(io\.picolabs\.|(wrangler|engine_ui|engine|pds|discovery|system):)/;

interface Props {
  preview: Preview;
  /** Absent while the policy cannot be changed. */
  onToggle?: (tool: Tool, offered: boolean) => void;
}

/** Every tool of the pico in a steady order, ticked if the draft policy offers it. */
export function Tools({ preview: { tools, withheld }, onToggle }: Props) {
  const all = [...tools, ...withheld].sort((a, b) => a.kind.localeCompare(b.kind) || a.name.localeCompare(b.name));
  const bundled = all.filter(({ call }) => BUNDLED_CALL.test(call));
  const bundledOffered = bundled.filter((tool) => tools.includes(tool)).length;
  const list = (some: Tool[]) => (
    <Rows items={some} none="This pico's own rulesets have no annotations, so they give no tools.">
      {(tool) => (
        <label class={tools.includes(tool) ? 'tool' : 'tool soft'}>
          <input
            type="checkbox"
            aria-label={tool.name}
            checked={tools.includes(tool)}
            disabled={!onToggle}
            onClick={(event) => {
              // The engine's next preview ticks the box, so it never shows what the policy does not do.
              event.preventDefault();
              onToggle?.(tool, !tools.includes(tool));
            }}
          />
          <KindIcon kind={tool.kind} />
          <code class="clip">{tool.name}</code>
          <span class="faint clip" title={tool.description}>
            {tool.description.replaceAll('`', '')}
          </span>
        </label>
      )}
    </Rows>
  );
  return (
    <>
      {list(all.filter((tool) => !bundled.includes(tool)))}
      {bundled.length > 0 && (
        <Fold
          open={bundledOffered > 0}
          summary={
            <span class="faint">
              {bundledOffered} of {plural(bundled.length, 'tool')} from bundled rulesets
            </span>
          }
        >
          {list(bundled)}
        </Fold>
      )}
    </>
  );
}
