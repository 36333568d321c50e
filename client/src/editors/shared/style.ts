// What a draft looks like in every editor. The tints are translucent and the text keeps its colour, so they suit light
// and dark editors alike.
export const DRAFT_CSS = `
.yfork-inserted { --yfork-tone: var(--yfork-inserted, #16a34a) }
.yfork-deleted { --yfork-tone: var(--yfork-deleted, #ef4444) }
.yfork-stale { --yfork-tone: var(--yfork-stale, #e59400) }
.yfork-inline, .yfork-block {
  --yfork-tint: color-mix(in srgb, var(--yfork-tone) 13%, transparent);
  scroll-margin: 120px 0 45vh;
}
.yfork-current { --yfork-tint: color-mix(in srgb, var(--yfork-tone) 25%, transparent) }
.yfork-target { background: color-mix(in srgb, var(--yfork-accent, #6d4aec) 22%, transparent) }
.yfork-caret { position: relative; margin: 0 -1px; border-left: 2px solid var(--yfork-accent, #6d4aec); pointer-events: none; scroll-margin: 120px 0 220px }
.yfork-caret::after {
  content: attr(data-name); position: absolute; z-index: 1; bottom: 100%; left: -2px; padding: 1px 6px; border-radius: 4px 4px 4px 0;
  max-width: 14em; overflow: hidden; text-overflow: ellipsis;
  background: var(--yfork-accent, #6d4aec); color: #fff; font: 600 11px/16px system-ui, sans-serif; letter-spacing: 0; white-space: nowrap;
}
`
