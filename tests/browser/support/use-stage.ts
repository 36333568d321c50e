import { afterAll, afterEach, beforeAll, expect } from 'vitest'
import { Stage } from './stage.ts'

/** A stage for the tests of one file. A test fails if any of its tabs threw, or broke the page's policy. */
export function useStage(options?: Parameters<Stage['start']>[0]): Stage {
  const stage = new Stage()
  beforeAll(() => stage.start(options).then(() => {}))
  afterEach(async () => expect(await stage.closeTabs()).toEqual([]))
  afterAll(() => stage.stop())
  return stage
}
