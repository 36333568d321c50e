export const GUARD_CSS = `
.yfork-unsupported {
  position: sticky; z-index: 2; top: 8px; margin-bottom: 16px; padding: 10px 14px; border-radius: 8px; white-space: normal;
  background: light-dark(#fdf3dc, #453517); color: light-dark(#6b3f00, #f8dca4); font: 14px/1.45 var(--yfork-font, system-ui, sans-serif);
}
`
