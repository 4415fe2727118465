import { navigate, picoHref, route } from '../lib/router.ts';
import { mesh } from '../mesh/store.ts';

/**
 * Follows `/?rid=…&rule=…&example=…`, which published docs can link to without knowing a pico. It opens the Testing
 * tab of the pico in the fragment, or else of the first that runs the ruleset.
 */
export function followTryIt(): void {
  const params = Object.fromEntries(new URLSearchParams(location.search));
  if (!params.rid || !mesh.value?.root) return;
  const [section, named] = route.value.path;
  const running = [...mesh.value.picos.values()].find(({ rids }) => rids.includes(params.rid ?? '')) ?? mesh.value.root;
  history.replaceState(null, '', location.pathname);
  navigate(picoHref(section === 'pico' && named ? named : running.eci, ['testing'], params));
}
