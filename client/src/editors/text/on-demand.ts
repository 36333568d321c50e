// Most visits show no draft, so the code that lays one out and undoes its accept is loaded with the first.
export { TextScene } from './scene.ts'
export { acceptInText } from './undo.ts'
