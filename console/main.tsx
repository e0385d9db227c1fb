/**
 * The web console's page. `data/` talks to the server, `ui/` holds shared components, and `views/` has a view for each
 * URL. Begin with `app.tsx`, which picks the view.
 */
import { render } from 'preact';
import { App } from './app.js';
import { watchSession } from './data/session.js';
import { followLinks } from './router.js';
import { keepScrollPositions } from './scroll.js';

followLinks();
keepScrollPositions();
void watchSession();
render(<App />, document.body);
