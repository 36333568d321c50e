// The styles that only a draft needs. They load with its controls.
export const DRAFT_CONTROLS_CSS = `
.yfork-margin { display: flex; border-radius: 7px; box-shadow: 0 0 0 1px var(--line) }
.yfork-amend {
  box-sizing: border-box; min-width: 220px; max-width: min(560px, 100vw - 12px); max-height: 40vh; padding: 6px 10px; field-sizing: content; resize: none;
  z-index: 51; border: 2px solid var(--accent); border-radius: 8px; font-size: 16px;
}
.yfork-margin[hidden], .yfork-amend[hidden] { display: none !important }
.yfork-tools { position: relative; max-height: 40vh; overflow: auto }
.yfork-tools > p { display: flex; gap: 10px; padding: 0 14px 6px; color: var(--muted) }
.yfork-reply { max-height: 26vh; padding: 0 14px 8px; overflow: auto; white-space: pre-wrap }
.yfork-answer { max-height: 40vh; white-space: normal }
.yfork-answer :is(p, h3, ul, ol, pre, table, blockquote) { margin: 0 0 6px; font-size: inherit }
.yfork-answer li > p { margin: 0 }
.yfork-answer :is(code, pre) { overflow: auto; padding: 1px 4px; border-radius: 4px; background: var(--wash) }
.yfork-answer :is(th, td, blockquote) { padding: 2px 8px; border-inline-start: 2px solid var(--line); text-align: start }
.yfork-answer a, .yfork-reference { color: var(--accent-text) }
.yfork-reference { margin: 0 1px; padding: 0 6px; border: 0; border-radius: 7px; background: var(--line); font: inherit; font-size: 12px; cursor: pointer }
.yfork-notice dl { display: grid; grid-template-columns: auto 1fr; gap: 4px 12px }
.yfork-notice :is(dt, small) { color: var(--muted) }
.yfork-notice del { background: #ef444426 }
.yfork-notice ins { background: #16a34a2e; text-decoration: none }
.yfork-notice del + ins { margin-inline-start: 4px }
.yfork-notice dd { white-space: pre-line }
.yfork-cards dl { position: relative; display: block; max-height: 24vh; overflow: auto }
.yfork-cards dl > div { display: grid; grid-template-columns: minmax(72px, auto) 1fr; gap: 12px; padding: 3px 6px; border-radius: 5px }
.yfork-cards .yfork-current { background: var(--surface) }
.yfork-conflict { --tone: light-dark(#8f5200, #f5c164) }
.yfork-choices { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 2px }
.yfork-choices .yfork-button { box-shadow: inset 0 0 0 1px var(--line) }
.yfork-choices .yfork-button:not(:hover) { background: var(--surface) }
@media (max-width: 520px) {
  .yfork-panel:has(.yfork-conflict) > .yfork-reply, .yfork-choices .yfork-icon { display: none }
  .yfork-choices .yfork-button { padding: 0 9px }
}
`
