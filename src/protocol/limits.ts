const MIB = 1024 * 1024;

/** Baton's fixed limits. docs/reference/limits.md explains them. */
export const LIMITS = {
  bodyBytes: 16 * MIB,
  /** How deep arrays and objects may nest in a request. */
  nesting: 64,
  /** Characters in an id that a caller chooses. Ids are indexed, and an index row has a size limit. */
  idLength: 256,
  /** Parts in a message, and items in a request's other lists. */
  listItems: 10_000,
  logEntries: 200_000,
  /** A log that has passed this takes no more entries. The write that passes it is kept. */
  logBytes: 256 * MIB,
  /** What a task may show to a caller. It leaves room in `taskReplyBytes` for the rest of a page, and for 0.3's fields. */
  inlineBytes: 448 * MIB,
  /** How deep content may nest. It leaves room in `replyNesting` for what a reply wraps it in. */
  inlineNesting: 500,
  /** The body of a callback, or the data of an operator's signal. */
  signalBytes: MIB,
  /** The fields and files of a callback's form. */
  formFields: 1000,
  /** What a task holds unread, of each signal's name and of follow-ups. */
  unreadSignals: 1000,
  unreadFollowUps: 100,
  unreadBytes: 16 * MIB,
  openApprovals: 1000,
  /** Characters in the comment on a decision. */
  commentLength: 4000,
  pushConfigsPerTask: 16,
  tagsPerTask: 20,
  /** Characters in a tag's key, and in its value. */
  tagKeyLength: 64,
  tagValueLength: 256,
  /** Characters in a webhook's URL, token or credentials. */
  headerLength: 8192,
  /** The size of a file that a step reads from a URL. */
  fileBytes: 64 * MIB,
  /** How deep calls between agents may nest. */
  callDepth: 16,
  /** The most that the client reads from another agent. */
  cardBytes: MIB,
  /** A reply from an MCP server or a model, and the least that the client reads from an agent, whatever its heap. */
  replyBytes: 64 * MIB,
  /** An agent's reply or event, and a task as it streams in. A JavaScript string holds just under 512 MiB. */
  taskReplyBytes: 500 * MIB,
  /** How deep a reply may nest. It is more than `nesting`, because a task repeats the request at a deeper level. */
  replyNesting: 512,
} as const;
