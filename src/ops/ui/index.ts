// Operations that only the UI calls.
import { krlCompletions } from './completions.ts';
import { rulesetPage } from './ruleset-page.ts';

export const uiOperations = [krlCompletions, rulesetPage];
