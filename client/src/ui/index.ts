import type { Assistant } from '../review/assistant.ts'
import { Panel, type PanelOptions } from './panel.ts'

export type { AppPreset } from './prompt.ts'
export type { Composition } from './team/options.ts'
export type { Panel, PanelOptions }

/** Adds the prompt and the review bar to the page, with their shortcuts. Ctrl/Cmd+J in the editor opens the prompt. */
export const mountPanel = (assistant: Assistant, options: PanelOptions = {}): Panel => new Panel(assistant, options)
