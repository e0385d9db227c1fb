/** The parts of a node that another node's write may give work to: its scheduler, its outbox and its limiter. */
export const WORK_KINDS = ['tasks', 'outbox', 'limits'] as const;

export type WorkKind = (typeof WORK_KINDS)[number];

/** With no `taskIds` any task may have changed, and with no `work` there may be work of any kind. */
export type ForeignWriteListener = (taskIds?: readonly string[], work?: readonly WorkKind[]) => void;
