// Most visits show no draft, so the code that draws one and undoes its accept is loaded with the first.
export { Scene } from './overlay/scene.ts'
export { acceptInHistory } from './undo/accept.ts'
