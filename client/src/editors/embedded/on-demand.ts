// Most visits show no draft, so the code that lays one out and undoes its accept is loaded with the first.
export { Painter } from './painter.ts'
export { TreeScene } from './scene.ts'
export { acceptInTree } from './undo.ts'
