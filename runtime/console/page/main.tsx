import { render } from 'preact';
import { App } from './app.js';
import { watchAddress } from './state/address.js';
import { watchServer } from './state/overview.js';
import './styles/base.css';
import './styles/controls.css';
import './styles/pages.css';
import './styles/session.css';
import './styles/content.css';
import './styles/machines.css';
import './styles/workflows.css';
import './styles/changes.css';
import './styles/spending.css';
import './styles/frame.css';
import './styles/transcript.css';

watchAddress();
void watchServer();
render(<App />, document.body);
