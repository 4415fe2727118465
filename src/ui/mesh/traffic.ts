// Events as they travel. These are short-lived elements outside the component tree, so traffic draws no pico again.
import type { LogEntry } from '../../engine/records.ts';
import { isBookkeeping } from '../lib/log.ts';
import { arc, NODE, type Point } from './layout.ts';

/** A flood is shown as this many marks at a time, and the rest are passed over. */
const MAX_MARKS = 48;

function addMark(layer: HTMLElement, className: string, text: string, lifeMs: number): CSSStyleDeclaration {
  const mark = layer.appendChild(document.createElement('span'));
  mark.className = className;
  if (text) mark.appendChild(document.createElement('span')).textContent = text;
  mark.style.animationDuration = `${lifeMs}ms`;
  setTimeout(() => mark.remove(), lifeMs);
  return mark.style;
}

export function showTraffic(layer: HTMLElement, entry: LogEntry, to: Point, from: Point | undefined): void {
  if (entry.kind !== 'event' || isBookkeeping(entry) || layer.childElementCount >= MAX_MARKS) return;
  if (from && from !== to) addMark(layer, 'spark', '', 700).offsetPath = `path("${arc(from, to)}")`;
  const pulse = addMark(layer, entry.error ? 'pulse failed' : 'pulse', entry.title, 1800);
  Object.assign(pulse, { left: `${to.x}px`, top: `${to.y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` });
}
