import { defineConfig } from 'vitest/config'

export default defineConfig({
  // Tests import @yfork/client from its source.
  ssr: { resolve: { conditions: ['yfork-source', 'node'] } },
  test: {
    include: ['tests/**/*.test.ts'],
    // Tests wait for conditions, so these deadlines only matter when something is broken.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
  },
})
