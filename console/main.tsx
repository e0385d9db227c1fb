/** The web console's page. data/ talks to the server, ui/ holds what the views share, and views/ has one for each URL. */
import { render } from 'preact';
import { App } from './app.js';
import { followLinks } from './router.js';

followLinks();
render(<App />, document.body);
