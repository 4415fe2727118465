import { TabbedPage } from '../kit/tabbed-page.tsx';
import { AgentTasks } from './agents.tsx';
import { OutsideTasks } from './outside.tsx';

export function TasksPage() {
  return (
    <TabbedPage
      title="Tasks"
      tabs={[
        { name: 'outside', title: 'Outside calls', View: OutsideTasks },
        { name: 'agents', title: 'Agents', View: AgentTasks, fills: true },
      ]}
    />
  );
}
