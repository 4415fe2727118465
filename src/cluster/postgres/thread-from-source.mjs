// The thread's entry where the engine runs from TypeScript, as in tests and benchmarks. A build does not use it.
import { register } from 'tsx/esm/api';

register();
await import('./thread.ts');
