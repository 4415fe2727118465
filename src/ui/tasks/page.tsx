import { TabbedPage } from '../kit/tabbed-page.tsx';
import { AgentTasks } from './agents.tsx';

export function TasksPage() {
  return <TabbedPage title="Tasks" tabs={[{ name: 'agents', title: 'Agents', View: AgentTasks, fills: true }]} />;
}
