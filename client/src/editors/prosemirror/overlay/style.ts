// The tints are translucent and the text keeps its colour, so they suit light and dark editors alike.
export const OVERLAY_CSS = `
.yfork-inserted { --yfork-tone: var(--yfork-inserted, #16a34a) }
.yfork-deleted { --yfork-tone: var(--yfork-deleted, #ef4444) }
.yfork-stale { --yfork-tone: var(--yfork-stale, #e59400) }
.yfork-inline, .yfork-block {
  --yfork-tint: color-mix(in srgb, var(--yfork-tone) 13%, transparent);
  scroll-margin: 120px 0 45vh;
}
.yfork-current { --yfork-tint: color-mix(in srgb, var(--yfork-tone) 25%, transparent) }
.ProseMirror .yfork-inserted[contenteditable] { white-space: break-spaces; cursor: default; user-select: none }
.ProseMirror .yfork-untyped.yfork-inserted[contenteditable] { display: none }
.ProseMirror :is(ins, del).yfork-inline[class] { padding: 1px 0; border-radius: 3px; background: var(--yfork-tint); color: inherit; text-decoration: line-through 1.5px var(--yfork-tone) }
.ProseMirror ins.yfork-inline[class] { text-decoration-line: underline; text-underline-offset: .22em; text-decoration-skip-ink: none }
.yfork-deleted.yfork-block { text-decoration: line-through 1.5px var(--yfork-tone) }
.yfork-deleted :is(img, video, hr), img.yfork-deleted { opacity: .45 }
.ProseMirror .yfork-block {
  background-image: linear-gradient(var(--yfork-tint), var(--yfork-tint));
  box-shadow: -6px 0 var(--yfork-tint);
  border-radius: 0 3px 3px 0;
}
.ProseMirror :is(tr, td, th, span, br).yfork-block { box-shadow: none }
.ProseMirror :is(hr, img).yfork-block { outline: 4px solid var(--yfork-tint) }
.yfork-inserted a[title] { color: var(--yfork-link, LinkText); text-decoration: underline }
.yfork-media { display: inline-block; margin: 4px 0; padding: 14px 16px; border: 1px dashed var(--yfork-tone); border-radius: 6px; font-size: 14px }
.yfork-atom { font-family: ui-monospace, monospace; font-size: .9em }
.yfork-unsupported {
  position: sticky; z-index: 2; top: 8px; margin-bottom: 16px; padding: 10px 14px; border-radius: 8px; white-space: normal;
  background: light-dark(#fdf3dc, #453517); color: light-dark(#6b3f00, #f8dca4); font: 14px/1.45 var(--yfork-font, system-ui, sans-serif);
}
.yfork-target { background: color-mix(in srgb, var(--yfork-accent, #6d4aec) 22%, transparent) }
.yfork-caret { position: relative; margin: 0 -1px; border-left: 2px solid var(--yfork-accent, #6d4aec); pointer-events: none; scroll-margin: 120px 0 220px }
.yfork-caret::after {
  content: attr(data-name); position: absolute; z-index: 1; bottom: 100%; left: -2px; padding: 1px 6px; border-radius: 4px 4px 4px 0;
  background: var(--yfork-accent, #6d4aec); color: #fff; font: 600 11px/16px system-ui, sans-serif; letter-spacing: 0; white-space: nowrap;
}
`
