export { unsupportedContent } from './guard/projection.ts'
export type { RenderBlock } from './overlay/widget.ts'
export { type PluginOptions, yforkPlugin } from './plugin.ts'
export { describeSchema, type Habits } from './schema.ts'
