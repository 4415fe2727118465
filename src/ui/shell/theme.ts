import { effect, signal } from '@preact/signals';
import { recall, remember } from '../lib/storage.ts';

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = () => (systemIsDark.matches ? 'dark' : 'light');

export const theme = signal(recall('theme') ?? systemTheme());

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

systemIsDark.addEventListener('change', () => {
  theme.value = recall('theme') ?? systemTheme();
});

/** Switching to the system's own theme goes back to following the system. */
export function toggleTheme(): void {
  theme.value = theme.value === 'dark' ? 'light' : 'dark';
  remember('theme', theme.value === systemTheme() ? undefined : theme.value);
}
