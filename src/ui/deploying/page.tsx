import { TabbedPage } from '../kit/tabbed-page.tsx';
import { Manifest } from './manifest.tsx';
import { Rollouts } from './rollouts.tsx';
import { Secrets } from './secrets.tsx';

export function DeployPage() {
  return (
    <TabbedPage
      title="Deploy"
      tabs={[
        { name: 'manifest', title: 'Manifest', View: Manifest },
        { name: 'rollouts', title: 'Rollouts', View: Rollouts },
        { name: 'secrets', title: 'Secrets', View: Secrets },
      ]}
    />
  );
}
