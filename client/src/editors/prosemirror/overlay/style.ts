import { DRAFT_CSS } from '../../shared/style.ts'

export const OVERLAY_CSS = `${DRAFT_CSS}
.ProseMirror .yfork-inserted[contenteditable] { white-space: break-spaces; cursor: text; -webkit-user-select: none; user-select: none }
.ProseMirror .yfork-untyped.yfork-inserted[contenteditable] { display: none }
.ProseMirror :is(ins, del).yfork-inline[class] { padding: 1px 0; border-radius: 3px; background: var(--yfork-tint); color: inherit; text-decoration: line-through; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone) }
.ProseMirror ins.yfork-inline[class] { text-decoration-line: underline; text-underline-offset: .22em; text-decoration-skip-ink: none }
.ProseMirror del.yfork-inline + ins.yfork-inline { margin-inline-start: 3px }
.yfork-deleted.yfork-block { text-decoration: line-through; text-decoration-thickness: 1.5px; text-decoration-color: var(--yfork-tone) }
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
`
