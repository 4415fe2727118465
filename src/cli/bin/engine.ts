#!/usr/bin/env node
import { main } from '../engine/main.ts';

await main(process.argv.slice(2));
