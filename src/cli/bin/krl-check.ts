#!/usr/bin/env node
import { krlCheck } from '../krl/check.ts';
import { runTool } from '../krl/tool.ts';

await runTool('krl-check', krlCheck);
