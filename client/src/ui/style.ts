// The colours follow the page's `color-scheme`, and each can be set from outside.
export const PANEL_CSS = `
.yfork-panel, .yfork-margin, .yfork-threads, .yfork-composer, .yfork-amend {
  --accent: var(--yfork-accent, #6d4aec);
  --accent-text: color-mix(in srgb, var(--accent), light-dark(var(--accent), #fff) 45%);
  --surface: var(--yfork-surface, light-dark(#fff, #26262b));
  --text: var(--yfork-text, light-dark(#232329, #ececf0));
  --muted: color-mix(in srgb, var(--text) 70%, var(--surface));
  --line: color-mix(in srgb, var(--text) 12%, transparent);
  --wash: color-mix(in srgb, var(--text) 6%, transparent);
  position: fixed; z-index: 50;
  border-radius: 12px; outline: none; background: var(--surface); color: var(--text); text-align: start;
  box-shadow: 0 0 0 1px var(--line), 0 2px 6px #0000000f, 0 14px 36px -6px #0000002e;
  font: 14px/1.45 var(--yfork-font, system-ui, sans-serif);
}
.yfork-panel { bottom: max(16px, env(safe-area-inset-bottom)); max-height: calc(100dvh - 32px); overflow: auto; overflow-wrap: anywhere }
.yfork-panel, .yfork-panel * { box-sizing: border-box }
.yfork-panel[hidden], .yfork-panel [hidden] { display: none !important }
.yfork-panel :is(p, dl, dd) { margin: 0 }
.yfork-icon { flex: none; width: 18px; height: 18px; fill: none; stroke: currentColor; stroke-width: 1.75; stroke-linecap: round; stroke-linejoin: round }
.yfork-live { position: fixed; top: 0; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }

.yfork-button {
  display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 5px; height: 32px; padding: 0 11px; border: 0; border-radius: 7px;
  background: none; color: inherit; font: inherit; font-weight: 500; white-space: nowrap; cursor: pointer;
}
.yfork-button .yfork-icon { width: 16px; height: 16px }
.yfork-button:hover { background: var(--wash) }
:is(.yfork-button, .yfork-reply):focus-visible { outline: 2px solid var(--accent-text); outline-offset: 1px }
.yfork-compact { width: 32px; padding: 0 }
.yfork-primary, .yfork-primary:hover { background: var(--accent); color: #fff }
.yfork-primary:hover { filter: brightness(.93) }
.yfork-button:is(:disabled, [aria-disabled=true]) { color: var(--muted); filter: none; opacity: .6; cursor: default }
.yfork-primary:is(:disabled, [aria-disabled=true]) { background: var(--wash) }

.yfork-head { display: flex; align-items: center; gap: 10px; padding: 6px 8px 4px 14px; font-size: 13px }
.yfork-head .yfork-button { height: 28px; color: var(--muted) }
.yfork-title { flex: 1; overflow: hidden; font-weight: 600; text-overflow: ellipsis; white-space: nowrap }
.yfork-head > :empty { display: none }
.yfork-private { max-width: 40%; overflow: hidden; text-overflow: ellipsis; color: var(--muted); font-size: 12px; white-space: nowrap }
.yfork-progress progress { width: 30%; accent-color: var(--accent) }
.yfork-note { padding: 0 14px 8px; color: var(--muted) }
.yfork-row { display: flex; align-items: center; gap: 10px; padding: 8px 8px 8px 14px }
.yfork-head:not([hidden]) ~ .yfork-row { padding-top: 0 }
.yfork-row > .yfork-icon { color: var(--accent-text) }
.yfork-input {
  flex: 1; min-width: 0; max-height: 9em; padding: 4px 0; border: 0; outline: none; resize: none; field-sizing: content;
  background: none; color: inherit; font: inherit; font-size: 15px;
}
.yfork-input::placeholder { color: var(--muted) }
.yfork-panel:has(.yfork-input:focus) { box-shadow: 0 0 0 1.5px var(--accent), 0 2px 6px #0000000f, 0 14px 36px -6px #0000002e }
.yfork-activity { flex: 1; color: var(--accent-text); font-weight: 500 }
.yfork-progress .yfork-button { box-shadow: inset 0 0 0 1px var(--line) }
.yfork-menu { columns: 2 150px; gap: 6px; padding: 6px; border-top: 1px solid var(--line) }
.yfork-menu > div { display: flex; break-inside: avoid; align-items: center; gap: 10px; min-height: 34px; padding: 0 8px; border-radius: 7px; cursor: pointer }
.yfork-menu .yfork-icon { color: var(--accent-text) }
.yfork-menu [aria-selected=true] { background: var(--wash) }
.yfork-hint { padding: 10px 14px; border-top: 1px solid var(--line); color: var(--muted); font-size: 13px }

.yfork-review { display: flex; flex-wrap: wrap; align-items: center; gap: 4px; padding: 8px; border-top: 1px solid var(--line) }
.yfork-stepper, .yfork-verdict { display: flex; align-items: center; gap: 2px }
.yfork-verdict { margin-inline-start: auto; gap: 4px }
.yfork-position { min-width: 46px; color: var(--muted); font-size: 13px; font-variant-numeric: tabular-nums; text-align: center }
.yfork-stepper > :nth-child(4) { margin-inline-start: 6px }
.yfork-stepper > :nth-child(n + 4) { margin-inline-end: 4px; box-shadow: inset 0 0 0 1px var(--line) }

.yfork-notice { --tone: var(--text); display: grid; gap: 6px; margin: 8px; padding: 10px 12px; border-radius: 8px; background: color-mix(in srgb, var(--tone) 8%, transparent) }
.yfork-error { --tone: light-dark(#b91c1c, #ff9b9b) }
.yfork-notice strong { display: flex; gap: 7px; color: var(--tone); font-weight: 600 }
.yfork-error p::first-letter { text-transform: uppercase }
.yfork-head[hidden] ~ .yfork-note { padding: 10px 14px 0 }

@media (max-width: 520px) {
  .yfork-panel { bottom: max(8px, env(safe-area-inset-bottom)) }
  .yfork-input { font-size: 16px }
  .yfork-stepper, .yfork-verdict { flex: 1 1 auto; flex-wrap: wrap }
  .yfork-stepper > :nth-child(4) { margin-inline-start: auto }
  .yfork-verdict > * { flex: 1 0 auto; height: 38px }
}
@media (pointer: coarse) {
  :is(.yfork-panel, .yfork-margin) :is(.yfork-button, .yfork-menu > div) { min-width: 44px; min-height: 44px }
}
@media (prefers-reduced-motion: no-preference) {
  .yfork-panel { animation: yfork-rise .14s ease-out }
}
@keyframes yfork-rise { from { translate: 0 4px } }
`
