import { Gauge, ListTodo, type LucideIcon, Network, Rocket, TableProperties, Workflow } from 'lucide-preact';
import type { FunctionComponent } from 'preact';
import { CodePage } from '../code/page.tsx';
import { DeployPage } from '../deploying/page.tsx';
import { MeshPage } from '../mesh/page.tsx';
import { QueryPage } from '../query/page.tsx';
import { EnginePage } from '../status/page.tsx';
import { TasksPage } from '../tasks/page.tsx';

/** The pages about the whole mesh, as the sidebar lists them. `name` is the first part of the address. */
export const PAGES: { name: string; title: string; Icon: LucideIcon; View: FunctionComponent }[] = [
  { name: '', title: 'Mesh', Icon: Network, View: MeshPage },
  { name: 'query', title: 'Query', Icon: TableProperties, View: QueryPage },
  { name: 'code', title: 'Code', Icon: Workflow, View: CodePage },
  { name: 'deploy', title: 'Deploy', Icon: Rocket, View: DeployPage },
  { name: 'tasks', title: 'Tasks', Icon: ListTodo, View: TasksPage },
  { name: 'engine', title: 'Engine', Icon: Gauge, View: EnginePage },
];
