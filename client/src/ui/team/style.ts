export const TEAM_CSS = `
::highlight(yfork-comment) { background: color-mix(in srgb, var(--yfork-comment, #f5b800) 22%, transparent) }
::highlight(yfork-comment-active) { background: color-mix(in srgb, var(--yfork-comment, #f5b800) 36%, transparent) }
:is(.yfork-threads, .yfork-composer), :is(.yfork-threads, .yfork-composer) * { box-sizing: border-box }
.yfork-threads[hidden], :is(.yfork-threads, .yfork-composer) [hidden] { display: none !important }
:is(.yfork-thread, .yfork-composer) :is(p, blockquote) { margin: 0 }
:is(.yfork-thread, .yfork-composer) blockquote {
  overflow: hidden; padding-inline-start: 8px; border-inline-start: 2px solid var(--yfork-comment, #f5b800);
  color: var(--muted); font-size: 13px; text-overflow: ellipsis; white-space: nowrap;
}
.yfork-team { display: flex; gap: 2px; margin-inline-end: -8px }
.yfork-head .yfork-share { color: var(--accent-text) }

.yfork-form { display: grid; gap: 8px }
.yfork-field {
  width: 100%; max-height: 12em; padding: 6px 9px; border: 0; border-radius: 7px; outline: none; resize: none; field-sizing: content;
  background: var(--surface); box-shadow: inset 0 0 0 1px var(--line); color: inherit; font: inherit;
}
.yfork-field::placeholder { color: var(--muted) }
.yfork-field:focus { box-shadow: inset 0 0 0 1.5px var(--accent-text) }
.yfork-buttons { display: flex; flex-wrap: wrap; justify-content: end; gap: 4px }
.yfork-problem { color: light-dark(#b91c1c, #ff9b9b); font-size: 13px }
.yfork-problem::first-letter { text-transform: uppercase }
.yfork-aside { color: var(--muted); font-size: 13px }
.yfork-people { display: flex; flex-wrap: wrap; gap: 6px 18px; max-height: 20vh; overflow: auto }
.yfork-people label { display: flex; align-items: center; gap: 7px; min-height: 24px; margin: 0; color: inherit; font: inherit }
.yfork-people input { flex: none; width: 16px; height: 16px; margin: 2px; accent-color: var(--accent) }
.yfork-composer { z-index: 51; bottom: 16px; display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 12px }

.yfork-threads { z-index: 49; overflow: clip; border-radius: 0; background: none; box-shadow: none; pointer-events: none }
.yfork-thread {
  position: relative; display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px; padding: 9px 12px; border-radius: 9px; outline: none;
  background: var(--surface); box-shadow: 0 0 0 1px var(--line); font-size: 13.5px; pointer-events: auto;
}
.yfork-threads .yfork-thread { position: absolute; inset-inline: 4px }
.yfork-listed .yfork-thread { top: 0 !important }
.yfork-thread.yfork-active { box-shadow: 0 0 0 1.5px var(--yfork-comment, #f5b800), 0 3px 8px #0000001a }
.yfork-thread:focus-visible { box-shadow: 0 0 0 2px var(--accent-text) }
.yfork-thread > .yfork-compact { position: absolute; top: 3px; inset-inline-end: 3px; color: var(--muted) }
.yfork-comments, .yfork-comments > div { display: grid; grid-template-columns: minmax(0, 1fr); gap: 3px }
.yfork-comments { gap: 9px; max-height: 50vh; overflow: auto }
.yfork-comments strong { overflow: hidden; margin-inline-end: 24px; font-weight: 600; text-overflow: ellipsis; white-space: nowrap }
.yfork-comments p { overflow-wrap: anywhere; white-space: pre-wrap }
.yfork-thread:not(.yfork-active) .yfork-form:has(:placeholder-shown) { display: none }
.yfork-summary { display: flex; align-items: center; justify-content: space-between; min-height: 28px; padding: 0 8px 6px 14px; color: var(--muted) }
.yfork-summary .yfork-button { color: var(--accent-text) }
.yfork-listed { display: grid; gap: 6px; max-height: 30vh; padding: 2px 10px 10px; overflow: auto }
.yfork-listed:empty { display: none }

@media (max-width: 520px) {
  .yfork-field { font-size: 16px }
  .yfork-head:has(.yfork-share:not([hidden])) { flex-wrap: wrap; row-gap: 0 }
  .yfork-head:has(.yfork-share:not([hidden])) .yfork-title { flex-basis: 100%; padding-top: 4px }
  .yfork-head:has(.yfork-share:not([hidden])) .yfork-private { flex: 1; max-width: none }
}
`
