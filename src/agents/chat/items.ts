// A conversation as the panel shows it, whichever kind of agent is behind it.

export interface ChatDiff {
  path: string;
  /** A unified diff. */
  diff: string;
}

export interface ChatToolCall {
  title: string;
  /** Such as `edit` or `delete`. Some agents give only a file's path as the title. */
  action?: string;
  /** The arguments, as JSON. */
  input?: string;
  output?: string;
  diffs: ChatDiff[];
}

export interface ChatOption {
  id: string;
  name: string;
  allows: boolean;
}

export type ChatContent =
  | { kind: 'user' | 'text' | 'thought'; text: string }
  | { kind: 'notice'; tone: 'plain' | 'bad'; text: string }
  | { kind: 'plan'; entries: { text: string; status: 'pending' | 'in_progress' | 'completed' }[] }
  | ({ kind: 'tool'; status: 'pending' | 'in_progress' | 'completed' | 'failed' } & ChatToolCall)
  /** `answer` is the id of the option that was chosen, or null if the question lapsed. */
  | ({ kind: 'permission'; options: ChatOption[]; answer?: string | null } & ChatToolCall);

/** Items are shown in the order of their ids. `revision` is the conversation's when the item last changed. */
export type ChatItem = ChatContent & { id: number; revision: number };

/** What the agent is given. `eci` is the channel, or names the subtree's pico. It also confines a model's developer tools. */
export interface ChatTools {
  kind: 'channel' | 'subtree' | 'developer';
  eci?: string;
}

export interface ChatSummary {
  id: string;
  agent: string;
  /** The start of the first message. */
  title: string;
  folder?: string;
  tools: ChatTools;
  state: 'starting' | 'ready' | 'working' | 'ended';
}

export interface ChatChanges extends ChatSummary {
  revision: number;
  /** Those that changed after the revision that was asked for. */
  items: ChatItem[];
}

export interface ChatChoices {
  agents: { name: string; title: string }[];
  models: string[];
  /** Only the operator may start an agent's process. */
  isOperator: boolean;
  folder?: string;
  conversations: ChatSummary[];
}
