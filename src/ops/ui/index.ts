// Operations that only the UI calls.
import { krlCompletions } from './completions.ts';
import { rulesetPage } from './ruleset-page.ts';
import { storedTags } from './tags.ts';

export const uiOperations = [krlCompletions, rulesetPage, storedTags];
