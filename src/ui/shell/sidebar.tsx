import { BookOpen, ChevronRight, KeyRound, LogOut, Moon, Search, Sun } from 'lucide-preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { AddPasskey } from '../account/passkeys.tsx';
import { context, signOut } from '../account/session.ts';
import { ChatToggle } from '../chat/outlet.tsx';
import { Button, MODIFIER } from '../kit/button.tsx';
import { openDialog } from '../kit/dialog.tsx';
import { ListLink } from '../kit/parts.tsx';
import { connection } from '../lib/live.ts';
import { href, route } from '../lib/router.ts';
import { Dot } from '../mesh/pico-link.tsx';
import { childrenOf, currentPicoId, lineage, type MeshPico, mesh } from '../mesh/store.ts';
import { openJump, sameTabHref } from './jump.tsx';
import { PAGES } from './pages.ts';
import { theme, toggleTheme } from './theme.ts';

const MAX_SIBLINGS = 30;
const STATUS = {
  connecting: ['plain', 'Connecting'],
  live: ['good', 'Live'],
  silent: ['warn', 'Not answering'],
  lost: ['bad', 'Offline'],
} as const;

/** `trail` holds the ids from the root to the pico on show. */
function Branch({ pico, trail }: { pico: MeshPico; trail: string[] }) {
  const onTrail = trail.includes(pico.id);
  const [open, setOpen] = useState(pico.parentId === null);
  useEffect(() => setOpen((was) => was || onTrail), [onTrail]);
  const isCurrent = trail.at(-1) === pico.id;
  const link = useRef<HTMLAnchorElement>(null);
  useEffect(() => {
    if (isCurrent) link.current?.scrollIntoView({ block: 'nearest' });
  }, [isCurrent]);
  const children = childrenOf(pico.id);
  const listed = children.filter((child, index) => index < MAX_SIBLINGS || trail.includes(child.id));
  return (
    <li>
      <div class="branch">
        <a ref={link} class="item" href={sameTabHref(pico.eci)} aria-current={isCurrent ? 'true' : undefined}>
          <Dot pico={pico} />
          <span class="clip">{pico.name}</span>
        </a>
        {children.length > 0 && (
          <button
            type="button"
            class="button icon quiet"
            aria-label={`Children of ${pico.name}`}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            <ChevronRight />
          </button>
        )}
      </div>
      {open && children.length > 0 && (
        <ul>
          {listed.map((child) => (
            <Branch key={child.id} pico={child} trail={trail} />
          ))}
          {children.length > listed.length && (
            <li>
              <button type="button" class="item faint" onClick={openJump}>
                {(children.length - listed.length).toLocaleString()} more…
              </button>
            </li>
          )}
        </ul>
      )}
    </li>
  );
}

export function Sidebar() {
  const [section = ''] = route.value.path;
  const root = mesh.value?.root;
  const [tone, status] = STATUS[connection.value];
  const dark = theme.value === 'dark';
  return (
    <nav class="sidebar" aria-label="Workspace">
      <button type="button" class="button jump-button" onClick={openJump}>
        <Search />
        Jump to… <kbd class="push">{MODIFIER} K</kbd>
      </button>
      <ul>
        {PAGES.map(({ name, title, Icon, Note }) => (
          <ListLink key={name} href={href([name])} current={section === name}>
            <Icon /> <span class="grow">{title}</span> {Note && <Note />}
          </ListLink>
        ))}
        <ChatToggle />
        <ListLink href="docs/">
          <BookOpen /> Manual
        </ListLink>
      </ul>
      <div class="tree">
        <span class="group-title">Picos</span>
        <ul>{root && <Branch pico={root} trail={lineage(currentPicoId.value).map(({ id }) => id)} />}</ul>
      </div>
      {context.value?.session.credentials?.length === 0 && (
        <button type="button" class="item faint" onClick={() => openDialog(<AddPasskey />)}>
          <KeyRound /> Set up a passkey
        </button>
      )}
      <div class="row sidebar-foot">
        <span class={`dot ${tone}`} />
        <span class="faint grow">{status}</span>
        <Button
          icon={dark ? Sun : Moon}
          label={`Switch to the ${dark ? 'light' : 'dark'} theme`}
          onClick={toggleTheme}
        />
        <Button icon={LogOut} label="Sign out" onClick={signOut} />
      </div>
    </nav>
  );
}
