import '@xyflow/react/dist/style.css'
import { addEdge, applyEdgeChanges, applyNodeChanges, Background, type Edge, type Node, ReactFlow } from '@xyflow/react'
import { createAssistant } from '@yfork/client'
import { attachJson, type JsonChange } from '@yfork/client/json'
import { mountPanel } from '@yfork/client/ui'
import { type ReactElement, StrictMode, useState, useSyncExternalStore } from 'react'
import { createRoot } from 'react-dom/client'
import { WebsocketProvider } from 'y-websocket'
import * as Y from 'yjs'

interface Diagram {
  nodes: Record<string, Node>
  edges: Record<string, Edge>
}

// A real app gets the token from its backend.
const {
  url = 'ws://127.0.0.1:1234',
  doc = 'diagram',
  token = '',
} = Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

const ydoc = new Y.Doc()
const [nodes, edges] = [ydoc.getMap<Node>('nodes'), ydoc.getMap<Edge>('edges')]
const undoManager = new Y.UndoManager([nodes, edges])
const provider = new WebsocketProvider(`${url}/sync`, doc, ydoc, { params: { token } })

// The model is told this, and the server refuses a suggestion that breaks it.
const mapOf = (required: string[], properties: object): object => ({
  type: 'object',
  additionalProperties: { type: 'object', required, properties: { id: { type: 'string', description: 'Its key.' }, ...properties } },
})
const schema = {
  type: 'object',
  properties: {
    nodes: mapOf(['id', 'position', 'data'], {
      position: { type: 'object', required: ['x', 'y'], additionalProperties: { type: 'number' } },
      data: { type: 'object', required: ['label'], properties: { label: { type: 'string' } } },
    }),
    edges: mapOf(['id', 'source', 'target'], { label: { type: 'string' } }),
  },
}

const dom = document.querySelector<HTMLElement>('#root')!
const assistant = createAssistant({ url, doc, ydoc, token })
const draft = attachJson<Diagram>(assistant, { dom, undoManager, schema })
mountPanel(assistant)

dom.addEventListener('keydown', (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== 'z') return
  if (event.shiftKey) undoManager.redo()
  else undoManager.undo()
})
addEventListener('pagehide', () => provider.destroy())

/** What React Flow notes on a node or an edge for this user alone. */
type Local = Record<string, Pick<Node, 'selected' | 'measured'>>

/** The preview, and what the draft removes, each with a class that says what becomes of it. */
function drawn<Item extends Node | Edge>(root: keyof Diagram, local: Local): Item[] {
  const { value, preview, changes } = draft.getState()
  const touches = (id: string) => ({ names, status }: JsonChange) => status === 'pending' && names[0] === root && names[1] === id
  return Object.entries({ ...value[root], ...preview[root] }).map(([id, item]) => {
    const isNew = !(id in value[root])
    const className = isNew ? 'added' : !(id in preview[root]) ? 'removed' : changes.some(touches(id)) ? 'changed' : ''
    return { ...item, ...local[id], className, ...(isNew && { draggable: false, connectable: false, deletable: false }) } as Item
  })
}

function Canvas(): ReactElement {
  useSyncExternalStore(draft.subscribe, draft.getState)
  const [local, setLocal] = useState<Local>({})
  const [shownNodes, shownEdges] = [drawn<Node>('nodes', local), drawn<Edge>('edges', local)]
  const remember = (items: (Node | Edge)[]): void => {
    const notes = items.map((item) => [item.id, { selected: item.selected, measured: (item as Node).measured }])
    setLocal((old) => ({ ...old, ...Object.fromEntries(notes) }))
  }
  const addNode = (): void => {
    const id = crypto.randomUUID()
    nodes.set(id, { id, position: { x: 40 * nodes.size, y: 80 * nodes.size }, data: { label: `Step ${nodes.size + 1}` } })
  }
  return (
    <ReactFlow
      nodes={shownNodes}
      edges={shownEdges}
      fitView
      fitViewOptions={{ maxZoom: 1, padding: { top: '60px', bottom: '400px', x: '60px' } }}
      onNodesChange={(changes) => {
        remember(applyNodeChanges(changes, shownNodes))
        // Edits start from the shared node. Writing the drawn one would publish the draft.
        for (const change of changes) {
          const shared = 'id' in change && nodes.get(change.id)
          if (shared && change.type === 'position' && change.position) nodes.set(change.id, { ...shared, position: change.position })
          if (shared && change.type === 'remove') nodes.delete(change.id)
        }
      }}
      onEdgesChange={(changes) => {
        remember(applyEdgeChanges(changes, shownEdges))
        for (const change of changes) if (change.type === 'remove') edges.delete(change.id)
      }}
      onConnect={(connection) => addEdge<Edge>(connection, []).forEach((edge) => edges.set(edge.id, edge))}
    >
      <Background />
      <nav>
        <button onClick={addNode}>Add a step</button>
        <button onClick={assistant.open}>Ask AI</button>
      </nav>
    </ReactFlow>
  )
}

createRoot(dom).render(
  <StrictMode>
    <Canvas />
  </StrictMode>,
)
