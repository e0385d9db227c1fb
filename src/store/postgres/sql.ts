/** Runs one statement, in a transaction of its own. */
export type Sql = <Row = never>(text: string, values?: unknown[]) => Promise<Row[]>;
