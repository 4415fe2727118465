export const STYLE = `
:root {
  color-scheme: light dark;
  --canvas: #f4f2ec; --surface: #fdfcf9; --sunken: #f6f4ee; --line: #e3dfd4; --line-strong: #c4beb0;
  --ink: #1c2522; --ink-soft: #4b5551; --accent: #0d665a; --accent-ink: #ffffff;
  --event: #8f4c00; --event-wash: #fbedd5; --query: #2b55a8; --bad: #ab2a20; --bad-wash: #fbe9e5;
}
@media (prefers-color-scheme: dark) {
  :root {
    --canvas: #101514; --surface: #171d1c; --sunken: #131918; --line: #293331; --line-strong: #45534f;
    --ink: #e4eae6; --ink-soft: #b3bfba; --accent: #62d0b9; --accent-ink: #06221c;
    --event: #f2b45f; --event-wash: #352914; --query: #93b8fa; --bad: #ff9d91; --bad-wash: #391e1b;
  }
}
* { box-sizing: border-box; margin: 0; }
body {
  display: grid; place-items: center; min-height: 100vh; padding: 24px 12px;
  background: var(--canvas); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
main {
  display: grid; gap: 18px; width: min(100%, 580px); padding: clamp(18px, 5vw, 32px);
  background: var(--surface); border: 1px solid var(--line); border-radius: 12px; box-shadow: 0 18px 50px -24px #0006;
}
.brand { color: var(--accent); font-weight: 700; letter-spacing: 0.02em; }
h1 { font-size: 22px; font-weight: 400; line-height: 1.3; }
h2 { margin-bottom: 6px; font-size: 13px; font-weight: 600; }
h2.event { color: var(--event); }
h2.query { color: var(--query); }
code { font: 13px ui-monospace, monospace; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 18px; font-size: 14px; }
dt, .fine, li p { color: var(--ink-soft); }
.fine, li p { font-size: 13px; }
ul { padding: 0; list-style: none; background: var(--sunken); border: 1px solid var(--line); border-radius: 8px; }
li { padding: 8px 12px; }
li + li { border-top: 1px solid var(--line); }
li code { font-weight: 600; }
.badge { margin-left: 6px; padding: 1px 8px; border-radius: 9px; background: var(--bad-wash);
  color: var(--bad); font-size: 12px; }
.notice { padding: 10px 14px; border-radius: 8px; background: var(--event-wash); color: var(--event); }
form { display: grid; gap: 18px; }
form[aria-busy] .buttons { opacity: 0.6; }
.buttons { display: flex; flex-wrap: wrap; gap: 8px; }
fieldset { display: grid; gap: 10px; min-width: 0; padding: 0; border: 0; }
legend { margin-bottom: 10px; padding: 0; font-weight: 600; }
label { display: flex; align-items: baseline; gap: 10px; cursor: pointer; }
label.field { flex-direction: column; align-items: stretch; gap: 4px; }
label small { display: block; color: var(--ink-soft); font-size: 13px; }
input { accent-color: var(--accent); }
.field input {
  padding: 7px 10px; border: 1px solid var(--line-strong); border-radius: 7px;
  background: var(--sunken); color: inherit; font: inherit;
}
button {
  padding: 9px 18px; border: 1px solid var(--line-strong); border-radius: 7px;
  background: none; color: inherit; font: inherit; font-weight: 600; cursor: pointer;
}
button:first-of-type { margin-right: auto; }
button:last-of-type { border-color: var(--accent); background: var(--accent); color: var(--accent-ink); }
button:hover { border-color: var(--ink); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
a { color: var(--accent); }
@media (max-width: 460px) { button { flex: 1 0 100%; } }
`;
