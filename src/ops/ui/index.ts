// Operations that serve or steer the UI.
import { krlCompletions } from './completions.ts';
import { meshLoad } from './load.ts';
import { rulesetPage } from './ruleset-page.ts';
import { screenOperations } from './screen.ts';
import { storedTags } from './tags.ts';

export const uiOperations = [krlCompletions, rulesetPage, storedTags, meshLoad, ...screenOperations];
