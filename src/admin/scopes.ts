/** For each kind of access, the scopes that allow it. Any one is enough, and the first is the least. */
export const ADMIN_SCOPES = { read: ['baton:read', 'baton:admin'], act: ['baton:admin'] } as const;
