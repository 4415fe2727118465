import { Gauge, Inbox, ListTodo, type LucideIcon, Network, Rocket, TableProperties, Workflow } from 'lucide-preact';
import type { FunctionComponent } from 'preact';
import { CodePage } from '../code/page.tsx';
import { DeployPage } from '../deploying/page.tsx';
import { InboxPage, WaitingCount } from '../inbox/page.tsx';
import { MeshPage } from '../mesh/page.tsx';
import { QueryPage } from '../query/page.tsx';
import { EnginePage } from '../status/page.tsx';
import { TasksPage } from '../tasks/page.tsx';

interface Page {
  /** The first part of the address. */
  name: string;
  title: string;
  Icon: LucideIcon;
  View: FunctionComponent;
  /** Stands beside the title in the sidebar. */
  Note?: FunctionComponent;
}

/** The pages about the whole mesh, as the sidebar lists them. */
export const PAGES: Page[] = [
  { name: '', title: 'Mesh', Icon: Network, View: MeshPage },
  { name: 'query', title: 'Query', Icon: TableProperties, View: QueryPage },
  { name: 'code', title: 'Code', Icon: Workflow, View: CodePage },
  { name: 'deploy', title: 'Deploy', Icon: Rocket, View: DeployPage },
  { name: 'inbox', title: 'Inbox', Icon: Inbox, View: InboxPage, Note: WaitingCount },
  { name: 'tasks', title: 'Tasks', Icon: ListTodo, View: TasksPage },
  { name: 'engine', title: 'Engine', Icon: Gauge, View: EnginePage },
];
