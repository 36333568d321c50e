// How this run of the suite was asked for.

export const SLOW = process.env.YFORK_SLOW === '1'
/** Whether each server gets a PostgreSQL in place of its SQLite file. */
export const ON_POSTGRES = ['postgres', 'cluster'].includes(process.env.YFORK_TEST_STORE ?? '')
/** Whether each server is three nodes, which take its requests and sockets in turn. */
export const ON_CLUSTER = process.env.YFORK_TEST_STORE === 'cluster'
