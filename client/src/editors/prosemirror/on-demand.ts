// Most visits show no draft, so the code that draws one and undoes its accept is loaded with the first.
export { blockElement, commentRanges } from './locate.ts'
export { decorate, ranges, signature, visibleChanges } from './overlay/decorations.ts'
export { Scene } from './overlay/scene.ts'
export { acceptInHistory } from './undo/accept.ts'
