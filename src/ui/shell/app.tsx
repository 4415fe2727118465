import { Compass, Menu, WifiOff } from 'lucide-preact';
import { Component, type ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ErrorBody } from '../../errors.ts';
import { Join, SignIn } from '../account/gate.tsx';
import { context, invite, isSignedIn, loadContext, oauthReturn } from '../account/session.ts';
import { ChatOutlet } from '../chat/outlet.tsx';
import { Button } from '../kit/button.tsx';
import { DialogOutlet } from '../kit/dialog.tsx';
import { Await, Empty } from '../kit/states.tsx';
import { Toasts } from '../kit/toast.tsx';
import { useOnce } from '../lib/hooks.ts';
import { errorBody } from '../lib/http.ts';
import { connect, connection } from '../lib/live.ts';
import { href, type Route, route } from '../lib/router.ts';
import { mesh, watchMesh } from '../mesh/store.ts';
import { PicoPage } from '../pico/page.tsx';
import { answerScreenRequest, reportFocus } from '../screen/answer.ts';
import { Brand } from './brand.tsx';
import { listenForJump } from './jump.tsx';
import { PAGES } from './pages.ts';
import { Sidebar } from './sidebar.tsx';
import { followTryIt } from './try-it.ts';

function View() {
  const [section = '', eci] = route.value.path;
  const page = PAGES.find(({ name }) => name === section);
  if (page) return <page.View />;
  if (section === 'pico' && eci) return <PicoPage key={eci} eci={eci} />;
  return (
    <Empty icon={Compass} title="There is no such page" actions={<Button href={href([])}>Go to the mesh</Button>}>
      The address may be mistyped or cut short.
    </Empty>
  );
}

/** Keeps a fault in one view from blanking the whole workspace. */
class Contained extends Component<{ children: ComponentChildren }, { error?: ErrorBody; at?: Route }> {
  override componentDidCatch(fault: unknown) {
    reportError(fault);
    this.setState({ error: errorBody(fault), at: route.peek() });
  }

  render() {
    const error = this.state.at === route.value ? this.state.error : undefined;
    if (!error) return this.props.children;
    return <Await loaded={{ error, reload: () => this.setState({ error: undefined }) }}>{() => null}</Await>;
  }
}

const TROUBLE: Partial<Record<typeof connection.value, string>> = {
  lost: 'The connection to the engine is lost. Trying again…',
  silent: 'The engine is not answering. What you see may be out of date.',
};

function Workspace() {
  const [menuOpen, setMenuOpen] = useState(false);
  // The context tells when the session has ended, or its passkeys have changed.
  useEffect(() => connect(loadContext, answerScreenRequest), []);
  useEffect(reportFocus, []);
  const trouble = TROUBLE[connection.value];
  useEffect(watchMesh, []);
  useEffect(listenForJump, []);
  useEffect(followTryIt, [mesh.value]);
  useEffect(() => setMenuOpen(false), [route.value]);

  return (
    <div class="shell" data-menu-open={menuOpen}>
      <button type="button" class="button skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to content
      </button>
      <header class="masthead">
        <Brand />
        <button
          type="button"
          class="button icon quiet menu-toggle"
          aria-label="Menu"
          aria-expanded={menuOpen}
          onClick={() => setMenuOpen(!menuOpen)}
        >
          <Menu />
        </button>
      </header>
      <Sidebar />
      <main tabIndex={-1}>
        {trouble && (
          <p class="callout warn offline" role="alert">
            <WifiOff /> {trouble}
          </p>
        )}
        <Contained>
          <View />
        </Contained>
      </main>
      <ChatOutlet />
      <DialogOutlet />
      <Toasts />
    </div>
  );
}

function Entrance() {
  const consentPage = isSignedIn() ? oauthReturn() : undefined;
  useEffect(() => {
    if (consentPage) location.replace(consentPage);
  }, [consentPage]);

  if (invite.value) return <Join token={invite.value} />;
  if (consentPage) return null;
  return isSignedIn() ? <Workspace key={context.value?.session.accountId} /> : <SignIn />;
}

export function App() {
  return <Await loaded={useOnce(loadContext, [])}>{() => <Entrance />}</Await>;
}
