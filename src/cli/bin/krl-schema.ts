#!/usr/bin/env node
import { krlSchema } from '../krl/schema.ts';
import { runTool } from '../krl/tool.ts';

await runTool('krl-schema', krlSchema);
