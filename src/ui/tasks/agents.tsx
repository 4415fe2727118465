// The tasks that were handed to a model: the list, beside the one that is open.
import { Bot } from 'lucide-preact';
import { useRef } from 'preact/hooks';
import { usePages } from '../kit/pager.tsx';
import { ListLink } from '../kit/parts.tsx';
import { Await, Empty } from '../kit/states.tsx';
import { when } from '../lib/format.ts';
import { useOnce } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';
import { href, route } from '../lib/router.ts';
import { nameOfPath } from '../mesh/store.ts';
import { type ListedTask, TaskStatus } from './status.tsx';

/** The code that shows Markdown loads with the first transcript. */
function OpenTask(props: { id: string; listed: ListedTask | undefined }) {
  return <Await loaded={useOnce(() => import('./transcript.tsx'), [])}>{({ Task }) => <Task {...props} />}</Await>;
}

export function AgentTasks() {
  const { loaded, pager } = usePages((page) => op('list_agent_tasks', page), []);
  // The newest opens by itself, and stays open while newer ones arrive.
  const opened = useRef<string | undefined>(undefined);
  const id = (opened.current = route.value.path[2] ?? opened.current ?? loaded.data?.tasks[0]?.id);
  return (
    <Await loaded={loaded}>
      {({ tasks }) =>
        id === undefined ? (
          <Empty icon={Bot} title="No agent has had a task yet">
            A rule hands a goal to a model with <code>agent:task</code>, as <a href="docs/agents">the manual</a> shows.
            Conversations with a model in the chat panel are kept here too.
          </Empty>
        ) : (
          <div class="browser wide-list">
            <nav class="browser-list" aria-label="Agents' tasks">
              <ol>
                {tasks.map((task) => (
                  <ListLink key={task.id} href={href(['tasks', 'agents', task.id])} current={task.id === id}>
                    <span class="item-text">
                      <span class="clip">{task.goal}</span>
                      <span class="clip faint">
                        {when(task.createdAt)} · {nameOfPath(task.path)}
                      </span>
                    </span>
                    <TaskStatus status={task.status} />
                  </ListLink>
                ))}
              </ol>
              {pager}
            </nav>
            <section class="page" aria-label="Task" tabIndex={0}>
              <OpenTask key={id} id={id} listed={tasks.find((task) => task.id === id)} />
            </section>
          </div>
        )
      }
    </Await>
  );
}
