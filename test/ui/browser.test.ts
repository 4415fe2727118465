// One file, so that Chromium starts once. Pick a part with `-t`, such as `-t "the Testing tab"`.
import { describe } from 'vitest';
import { describeInBrowser } from '../support/browser.ts';
import { accessibilitySuite } from './suites/accessibility.ts';
import { accountSuite } from './suites/account.ts';
import { changingSuite } from './suites/changing.ts';
import { clusterSuite } from './suites/cluster.ts';
import { failuresSuite } from './suites/failures.ts';
import { followingSuite } from './suites/following.ts';
import { inputSuite } from './suites/input.ts';
import { linksSuite } from './suites/links.ts';
import { mapSuite } from './suites/map.ts';
import { meshSuite } from './suites/mesh.ts';
import { operatingSuite } from './suites/operating.ts';
import { screenSuite } from './suites/screen.ts';
import { testingSuite } from './suites/testing.ts';
import { waitingSuite } from './suites/waiting.ts';
import { useBrowser } from './workspace.ts';

describeInBrowser('the UI', () => {
  useBrowser();
  describe('the Testing tab', testingSuite);
  describe('the mesh and its picos', meshSuite);
  describe('changing a live pico', changingSuite);
  describe('the map of a large mesh', mapSuite);
  describe('keys and clicks', inputSuite);
  describe('changes from elsewhere', followingSuite);
  describe('failures', failuresSuite);
  describe('links', linksSuite);
  describe('an agent at the screen', screenSuite);
  describe('operating a mesh', operatingSuite);
  describe('approvals, tasks and secrets', waitingSuite);
  describe('a cluster', clusterSuite);
  describe('signing in', accountSuite);
  describe('accessibility', accessibilitySuite);
});
